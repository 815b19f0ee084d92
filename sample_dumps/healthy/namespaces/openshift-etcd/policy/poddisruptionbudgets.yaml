apiVersion: v1
items:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: etcd-guard-pdb
    namespace: openshift-etcd
  spec:
    minAvailable: 2
  status:
    currentHealthy: 3
    desiredHealthy: 2
    disruptionsAllowed: 1
    expectedPods: 3
kind: List
