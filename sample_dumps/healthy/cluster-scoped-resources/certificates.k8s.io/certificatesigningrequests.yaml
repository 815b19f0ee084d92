apiVersion: v1
items:
- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  metadata:
    creationTimestamp: '2023-05-16T08:12:29Z'
    name: csr-7kq2d
  spec:
    signerName: kubernetes.io/kubelet-serving
    username: system:node:worker-0
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:12:36Z'
      reason: NodeCSRApprove
      status: 'True'
      type: Approved
- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  metadata:
    creationTimestamp: '2023-05-16T08:12:38Z'
    name: csr-m9x4t
  spec:
    signerName: kubernetes.io/kubelet-serving
    username: system:node:worker-1
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:12:45Z'
      reason: NodeCSRApprove
      status: 'True'
      type: Approved
kind: List
