apiVersion: v1
kind: PersistentVolumeClaimList
items:
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: rules-policy-0
    namespace: policy-system
    uid: 5a3c0000-0000-4000-8000-000000000005
    creationTimestamp: '2025-05-14T09:02:10Z'
    labels:
      app: policy
  spec:
    accessModes:
    - ReadWriteOnce
    storageClassName: fast-ssd
    resources:
      requests:
        storage: 1Gi
  status:
    phase: Pending
