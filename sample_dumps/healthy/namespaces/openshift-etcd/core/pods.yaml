apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2023-05-16T08:21:20Z'
    name: etcd-master-0
    namespace: openshift-etcd
    uid: c59db916-5b0e-476f-aac3-4446e883a1d4
  spec:
    nodeName: master-0
  status:
    containerStatuses:
    - lastState: {}
      name: etcd
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2023-05-16T08:21:24Z'
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2023-05-16T08:23:30Z'
    name: etcd-master-1
    namespace: openshift-etcd
    uid: c7702420-8aa4-448c-8857-f9a43908f227
  spec:
    nodeName: master-1
  status:
    containerStatuses:
    - lastState: {}
      name: etcd
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2023-05-16T08:23:34Z'
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2023-05-16T08:25:40Z'
    name: etcd-master-2
    namespace: openshift-etcd
    uid: 39194242-a2ed-4bbd-9464-ecc280b0c08b
  spec:
    nodeName: master-2
  status:
    containerStatuses:
    - lastState: {}
      name: etcd
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2023-05-16T08:25:44Z'
    phase: Running
kind: List
