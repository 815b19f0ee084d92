apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  creationTimestamp: '2022-02-08T09:05:12Z'
  name: version
spec:
  channel: stable-4.9
  clusterID: 6513270e-269e-4d37-b2a7-4de452e6b438
status:
  conditions:
  - lastTransitionTime: '2022-02-08T09:38:40Z'
    message: Done applying 4.9.17
    status: 'True'
    type: Available
  - lastTransitionTime: '2022-02-08T09:38:40Z'
    message: Cluster version is 4.9.17
    status: 'False'
    type: Progressing
  desired:
    version: 4.9.17
  history:
  - completionTime: '2022-02-08T09:38:40Z'
    startedTime: '2022-02-08T09:05:12Z'
    state: Completed
    version: 4.9.17
