apiVersion: storage.k8s.io/v1
kind: StorageClassList
items:
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: fast
    uid: 5a3c0000-0000-4000-8000-000000000009
    creationTimestamp: '2025-03-02T08:00:00Z'
  provisioner: disk.csi.example.com
  reclaimPolicy: Delete
  volumeBindingMode: Immediate
