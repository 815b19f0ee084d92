apiVersion: v1
kind: ServiceList
items:
- apiVersion: v1
  kind: Service
  metadata:
    name: policy
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000006
    creationTimestamp: '2025-05-14T09:02:10Z'
  spec:
    type: ClusterIP
    clusterIP: 10.96.14.7
    selector:
      app: policy
    ports:
    - port: 443
      targetPort: 8443
      protocol: TCP
