apiVersion: apps/v1
kind: ReplicaSetList
items:
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-7c9d5b6f48
    namespace: shop
    uid: 5a3c0000-0000-4000-8000-000000000002
    creationTimestamp: '2025-05-14T09:20:00Z'
    labels:
      app: web
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: 5a3c0000-0000-4000-8000-000000000001
      controller: true
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: web
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - name: web
          image: registry.example.com/shop/web:3.1
          ports:
          - containerPort: 8080
            protocol: TCP
  status:
    replicas: 0
    conditions:
    - type: ReplicaFailure
      status: 'True'
      lastTransitionTime: '2025-05-14T09:20:01Z'
      reason: FailedCreate
      message: 'Internal error occurred: failed calling webhook "pods.policy.example.com": failed to call webhook: Post "https://policy.policy-system.svc:443/validate?timeout=10s": no endpoints available for service "policy"'
