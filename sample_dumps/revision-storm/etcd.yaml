apiVersion: operator.openshift.io/v1
kind: Etcd
metadata:
  name: cluster
spec:
  managementState: Managed
status:
  latestAvailableRevision: 7
  nodeStatuses:
  - currentRevision: 7
    nodeName: master-0
  - currentRevision: 7
    nodeName: master-1
  - currentRevision: 7
    nodeName: master-2
