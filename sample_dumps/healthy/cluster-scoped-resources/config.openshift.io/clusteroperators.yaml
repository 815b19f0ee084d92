apiVersion: v1
items:
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: authentication
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:27:00Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:30:20Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:27:30Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: etcd
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:10:40Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:14:00Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:11:10Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: ingress
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:16:50Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:20:10Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:17:20Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: kube-apiserver
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:13:40Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:17:00Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:14:10Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: machine-api
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:15:00Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:18:20Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:15:30Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    name: machine-config
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:07:10Z'
      reason: AsExpected
      status: 'True'
      type: Available
    - lastTransitionTime: '2023-05-16T08:10:30Z'
      reason: AsExpected
      status: 'False'
      type: Progressing
    - lastTransitionTime: '2023-05-16T08:07:40Z'
      reason: AsExpected
      status: 'False'
      type: Degraded
kind: List
