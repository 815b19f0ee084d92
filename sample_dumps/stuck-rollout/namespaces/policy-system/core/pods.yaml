apiVersion: v1
kind: PodList
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: policy-0
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000004
    creationTimestamp: '2025-05-14T09:02:10Z'
    labels:
      app: policy
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: policy
      uid: 5a3c0000-0000-4000-8000-000000000003
      controller: true
  spec:
    containers:
    - name: policy
      image: registry.example.com/policy/server:1.8
      ports:
      - containerPort: 8443
        protocol: TCP
    volumes:
    - name: rules
      persistentVolumeClaim:
        claimName: rules-policy-0
  status:
    phase: Pending
    conditions:
    - type: PodScheduled
      status: 'False'
      lastTransitionTime: '2025-05-14T09:02:10Z'
      reason: Unschedulable
      message: '0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.'
