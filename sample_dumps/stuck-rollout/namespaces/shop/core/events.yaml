apiVersion: v1
kind: EventList
items:
- apiVersion: v1
  kind: Event
  metadata:
    name: web.97f3a
    namespace: shop
    uid: 5a3c0000-0000-4000-8000-000000000010
    creationTimestamp: '2025-05-14T09:20:00Z'
  involvedObject:
    kind: Deployment
    namespace: shop
    name: web
    uid: 5a3c0000-0000-4000-8000-000000000001
  type: Normal
  reason: ScalingReplicaSet
  message: Scaled up replica set web-7c9d5b6f48 from 0 to 2
  count: 1
  firstTimestamp: '2025-05-14T09:20:00Z'
  lastTimestamp: '2025-05-14T09:20:00Z'
  source:
    component: deployment-controller
- apiVersion: v1
  kind: Event
  metadata:
    name: web-7c9d5b6f48.a7f3a
    namespace: shop
    uid: 5a3c0000-0000-4000-8000-000000000011
    creationTimestamp: '2025-05-14T09:20:01Z'
  involvedObject:
    kind: ReplicaSet
    namespace: shop
    name: web-7c9d5b6f48
    uid: 5a3c0000-0000-4000-8000-000000000002
  type: Warning
  reason: FailedCreate
  message: 'Error creating: Internal error occurred: failed calling webhook "pods.policy.example.com": failed to call webhook: Post "https://policy.policy-system.svc:443/validate?timeout=10s": no endpoints available for service "policy"'
  count: 19
  firstTimestamp: '2025-05-14T09:20:01Z'
  lastTimestamp: '2025-05-14T09:41:52Z'
  source:
    component: replicaset-controller
