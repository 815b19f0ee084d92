apiVersion: v1
items:
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2023-05-16T08:00:20Z'
    name: demo-master-0
    namespace: openshift-machine-api
    uid: 92276658-1e27-41c0-8a6a-63ec24ede6a4
  spec:
    providerID: aws:///us-west-2a/i-d8f6d05584ef8aa38
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:08:00Z'
      status: 'True'
      type: Drainable
    nodeRef:
      kind: Node
      name: master-0
    phase: Running
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2023-05-16T08:00:20Z'
    name: demo-master-1
    namespace: openshift-machine-api
    uid: 94e3bf91-1a61-4be2-ae44-158bae97ba94
  spec:
    providerID: aws:///us-west-2a/i-3a38fd547923a7369
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:08:00Z'
      status: 'True'
      type: Drainable
    nodeRef:
      kind: Node
      name: master-1
    phase: Running
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2023-05-16T08:00:20Z'
    name: demo-master-2
    namespace: openshift-machine-api
    uid: b64ce422-8c38-4b29-98f1-35d25f557203
  spec:
    providerID: aws:///us-west-2a/i-0907a70c31012f037
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:08:00Z'
      status: 'True'
      type: Drainable
    nodeRef:
      kind: Node
      name: master-2
    phase: Running
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2023-05-16T08:07:50Z'
    name: demo-worker-0
    namespace: openshift-machine-api
    uid: ae2eb154-7f15-4524-b4b9-b5df9e7769b1
  spec:
    providerID: aws:///us-west-2a/i-c6d76b07e881ed162
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:08:00Z'
      status: 'True'
      type: Drainable
    nodeRef:
      kind: Node
      name: worker-0
    phase: Running
- apiVersion: machine.openshift.io/v1beta1
  kind: Machine
  metadata:
    creationTimestamp: '2023-05-16T08:07:50Z'
    name: demo-worker-1
    namespace: openshift-machine-api
    uid: ec66a787-95e7-41d1-b731-af10506bf2ef
  spec:
    providerID: aws:///us-west-2a/i-45c90a9587403e430
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:08:00Z'
      status: 'True'
      type: Drainable
    nodeRef:
      kind: Node
      name: worker-1
    phase: Running
kind: List
