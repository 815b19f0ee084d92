apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfigurationList
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: policy
    uid: 5a3c0000-0000-4000-8000-000000000008
    creationTimestamp: '2025-05-14T09:02:11Z'
  webhooks:
  - name: pods.policy.example.com
    failurePolicy: Fail
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions:
    - v1
    clientConfig:
      service:
        namespace: policy-system
        name: policy
        path: /validate
        port: 443
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
