apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  creationTimestamp: '2023-05-16T08:00:00Z'
  name: version
spec:
  channel: stable-4.12
  clusterID: d23f0824-128b-4f33-8c5c-7fd0a6a3a450
status:
  conditions:
  - lastTransitionTime: '2023-05-16T08:31:00Z'
    message: Done applying 4.12.15
    status: 'True'
    type: Available
  - lastTransitionTime: '2023-05-16T08:31:00Z'
    message: Cluster version is 4.12.15
    status: 'False'
    type: Progressing
  desired:
    version: 4.12.15
  history:
  - completionTime: '2023-05-16T08:31:00Z'
    startedTime: '2023-05-16T08:00:00Z'
    state: Completed
    version: 4.12.15
