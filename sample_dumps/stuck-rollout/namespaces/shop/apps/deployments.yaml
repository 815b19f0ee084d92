apiVersion: apps/v1
kind: DeploymentList
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: shop
    uid: 5a3c0000-0000-4000-8000-000000000001
    creationTimestamp: '2025-05-14T09:20:00Z'
    labels:
      app: web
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
    unavailableReplicas: 2
    conditions:
    - type: Available
      status: 'False'
      lastTransitionTime: '2025-05-14T09:20:00Z'
      reason: MinimumReplicasUnavailable
      message: Deployment does not have minimum availability.
    - type: ReplicaFailure
      status: 'True'
      lastTransitionTime: '2025-05-14T09:20:01Z'
      reason: FailedCreate
      message: 'Internal error occurred: failed calling webhook "pods.policy.example.com": failed to call webhook: Post "https://policy.policy-system.svc:443/validate?timeout=10s": no endpoints available for service "policy"'
    - type: Progressing
      status: 'False'
      lastTransitionTime: '2025-05-14T09:30:01Z'
      reason: ProgressDeadlineExceeded
      message: ReplicaSet "web-7c9d5b6f48" has timed out progressing.
