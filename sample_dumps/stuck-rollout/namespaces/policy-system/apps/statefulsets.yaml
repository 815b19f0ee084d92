apiVersion: apps/v1
kind: StatefulSetList
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: policy
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000003
    creationTimestamp: '2025-05-14T09:02:10Z'
    labels:
      app: policy
  spec:
    replicas: 1
    serviceName: policy
    selector:
      matchLabels:
        app: policy
    template:
      metadata:
        labels:
          app: policy
      spec:
        containers:
        - name: policy
          image: registry.example.com/policy/server:1.8
          ports:
          - containerPort: 8443
            protocol: TCP
  status:
    replicas: 1
    availableReplicas: 0
    updatedReplicas: 1
