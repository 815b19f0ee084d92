apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2023-05-16T08:04:50Z'
    name: cluster-monitoring-operator-6f9c7d5b84-x2lqv
    namespace: openshift-monitoring
    uid: 5de00997-84b5-4818-82d8-7208d86f40f6
  spec:
    nodeName: master-1
  status:
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 1
          finishedAt: '2023-05-16T08:06:26Z'
          reason: Error
          startedAt: '2023-05-16T08:06:25Z'
      name: cluster-monitoring-operator
      ready: true
      restartCount: 2
      state:
        running:
          startedAt: '2023-05-16T08:06:50Z'
    phase: Running
kind: List
