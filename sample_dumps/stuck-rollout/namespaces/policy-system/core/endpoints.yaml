apiVersion: v1
kind: EndpointsList
items:
- apiVersion: v1
  kind: Endpoints
  metadata:
    name: policy
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000007
    creationTimestamp: '2025-05-14T09:02:10Z'
