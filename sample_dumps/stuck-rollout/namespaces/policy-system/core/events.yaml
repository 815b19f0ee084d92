apiVersion: v1
kind: EventList
items:
- apiVersion: v1
  kind: Event
  metadata:
    name: policy-0.b7f3a
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000012
    creationTimestamp: '2025-05-14T09:02:10Z'
  involvedObject:
    kind: Pod
    namespace: policy-system
    name: policy-0
    uid: 5a3c0000-0000-4000-8000-000000000004
  type: Warning
  reason: FailedScheduling
  message: '0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.'
  count: 9
  firstTimestamp: '2025-05-14T09:02:10Z'
  lastTimestamp: '2025-05-14T09:42:14Z'
  source:
    component: default-scheduler
- apiVersion: v1
  kind: Event
  metadata:
    name: rules-policy-0.c7f3a
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000013
    creationTimestamp: '2025-05-14T09:02:10Z'
  involvedObject:
    kind: PersistentVolumeClaim
    namespace: policy-system
    name: rules-policy-0
    uid: 5a3c0000-0000-4000-8000-000000000005
  type: Warning
  reason: ProvisioningFailed
  message: storageclass.storage.k8s.io "fast-ssd" not found
  count: 171
  firstTimestamp: '2025-05-14T09:02:10Z'
  lastTimestamp: '2025-05-14T09:44:40Z'
  source:
    component: persistentvolume-controller
