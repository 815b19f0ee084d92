# One synthetic object of each kind. described.txt and listed.txt show the same objects.
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  uid: u1
  labels: {app: web}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"env":"PLANTED"}'
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d, controller: true}
spec:
  nodeName: worker-1
  serviceAccountName: web
  nodeSelector: {disk: ssd}
  tolerations:
  - {key: team, operator: Exists, effect: NoSchedule}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: zone, operator: In, values: [a, b]}
          - {key: spot, operator: DoesNotExist}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {matchLabels: {app: web}}}
  topologySpreadConstraints:
  - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  initContainers:
  - name: migrate
    image: registry.example/migrate:1
    resources: {requests: {cpu: "2"}}
  containers:
  - name: web
    image: registry.example/web:1
    args: [--key=PLANTED]
    ports:
    - {containerPort: 8080, name: http, hostPort: 80}
    resources: {requests: {cpu: 100m, memory: 1Mi}, limits: {memory: 80Mi}}
    readinessProbe: {httpGet: {path: "/ready?key=PLANTED", port: http, scheme: HTTPS}, initialDelaySeconds: 5}
    livenessProbe: {exec: {command: [check, PLANTED]}}
    envFrom:
    - configMapRef: {name: settings}
    env:
    - {name: PLAIN, value: PLANTED}
    - {name: DB, valueFrom: {secretKeyRef: {name: db, key: url}}}
    - {name: EXTRA, valueFrom: {secretKeyRef: {name: extra, key: url, optional: true}}}
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data}}
  - {name: tls, secret: {secretName: tls}}
status:
  phase: Running
  podIP: 192.0.2.9
  conditions:
  - {type: Ready, status: "False"}
  initContainerStatuses:
  - {name: migrate, ready: true, restartCount: 0, state: {terminated: {reason: Completed, exitCode: 0}}}
  containerStatuses:
  - name: web
    ready: false
    restartCount: 2
    state: {running: {startedAt: "2024-03-05T10:00:30Z"}}
    lastState: {terminated: {reason: Error, exitCode: 1, message: "Traceback:\nFile main.py\nKeyError: url"}}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  uid: u2
  labels: {node-role.kubernetes.io/worker: ""}
  annotations: {machineconfiguration.openshift.io/desiredConfig: rendered-2}
spec:
  taints:
  - {key: team, value: ml, effect: NoSchedule}
status:
  addresses: [{type: InternalIP, address: 192.0.2.1}]
  allocatable: {cpu: 3500m, pods: "110"}
  nodeInfo: {kubeletVersion: v1.30.1, containerRuntimeVersion: "containerd://1.7.2", osImage: Some Linux 9}
  conditions:
  - {type: Ready, status: "True", reason: KubeletReady, message: ok, lastHeartbeatTime: "2024-03-05T10:00:00Z", lastTransitionTime: "2024-03-05T10:00:00Z"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, uid: u3, annotations: {deployment.kubernetes.io/revision: "4"}}
spec:
  replicas: 2
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [a, b]}]}
  template:
    metadata: {labels: {app: web, tier: a}}
    spec:
      containers: [{name: web, image: "registry.example/web:1"}]
status:
  replicas: 2
  updatedReplicas: 1
  conditions:
  - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web-5d, namespace: shop, uid: u4, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web}]}
spec: {replicas: 2}
status: {replicas: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop, uid: u5}
spec: {replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}
status: {replicas: 2, readyReplicas: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shop, uid: u6}
status: {desiredNumberScheduled: 4, currentNumberScheduled: 4, numberReady: 3, updatedNumberScheduled: 2, numberAvailable: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report, namespace: shop, uid: u7}
spec: {completions: 1, backoffLimit: 6}
status: {failed: 7, conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop, uid: u8}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
status: {disruptionsAllowed: 0, currentHealthy: 0, desiredHealthy: 1, expectedPods: 1}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, uid: u9}
spec: {type: ClusterIP, clusterIP: 198.51.100.1, selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web, namespace: shop, uid: u10}
subsets:
- addresses: [{ip: "2001:db8::8"}]
  notReadyAddresses: [{ip: 192.0.2.9, targetRef: {kind: Pod, name: web-1}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-x7k2p, namespace: shop, uid: u11, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints:
- {addresses: [192.0.2.9], conditions: {ready: false}, targetRef: {kind: Pod, name: web-1}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, uid: u12, finalizers: [kubernetes.io/pvc-protection]}
spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
status: {phase: Pending}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-1, uid: u13}
spec:
  storageClassName: fast
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  capacity: {storage: 1Gi}
  claimRef: {namespace: shop, name: old}
  persistentVolumeReclaimPolicy: Retain
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: disk, operator: Exists}]}]}}
status: {phase: Released}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast, uid: u14, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: csi.example.com
parameters: {key: PLANTED}
volumeBindingMode: Immediate
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: csi-1, uid: u15}
spec: {attacher: csi.example.com, nodeName: worker-1, source: {persistentVolumeName: pv-1}}
status: {attached: false, attachError: {message: too many requests}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: shop, uid: u16}
status: {hard: {limits.memory: 1Gi, pods: "4"}, used: {limits.memory: 80Mi, pods: "4"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: shop, uid: u17}
spec: {limits: [{type: Container, max: {memory: 1Gi}, default: {memory: 512Mi}}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop, uid: u18}
imagePullSecrets: [{name: pull}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, uid: u19, deletionTimestamp: "2024-03-05T10:00:00Z"}
status:
  phase: Terminating
  conditions:
  - {type: NamespaceContentRemaining, status: "True", reason: SomeResourcesRemain, message: "Some resources are remaining: widgets.example.com has 1 resource instances", lastTransitionTime: "2024-03-05T10:00:05Z"}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com, uid: u20}
spec: {service: {namespace: shop, name: web, port: 443}}
status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy, uid: u21}
webhooks:
- name: a.example.com
  clientConfig: {service: {namespace: shop, name: web}}
  failurePolicy: Fail
  namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [dev, test]}]}
  rules: [{operations: [CREATE], resources: [pods]}]
- name: b.example.com
  clientConfig: {url: "https://example.com/PLANTED"}
  failurePolicy: Ignore
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: worker-1, namespace: shop, uid: u22}
spec: {holderIdentity: worker-1, renewTime: "2024-03-05T10:00:09.000000Z"}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: csr-a1, uid: u23}
spec: {username: "system:node:worker-1", signerName: kubernetes.io/kubelet-serving}
status: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, uid: u24}
data: {key: PLANTED}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop, uid: u25}
data: {url: PLANTED}
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: pool-a, namespace: shop, uid: u26}
spec: {replicas: 2}
status: {replicas: 2}
---
apiVersion: example.com/v1
kind: WidgetPolicy
metadata: {name: big, namespace: shop, uid: u27, generation: 3, finalizers: [example.com/cleanup], ownerReferences: [{apiVersion: longhorn.io/v1, kind: Node, name: disk-1}]}
spec: {key: PLANTED}
status: {observedGeneration: 2, conditions: [{type: Ready, status: "False", reason: Waiting}]}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: dns, uid: u28}
status:
  versions: [{name: coredns, version: image}, {name: operator, version: 4.16.3}]
  relatedObjects:
  - {group: "", resource: namespaces, name: shop}
  - {group: example.com, resource: widgetpolicies, namespace: shop, name: ""}
---
apiVersion: controlplane.operator.openshift.io/v1alpha1
kind: PodNetworkConnectivityCheck
metadata: {name: to-etcd, namespace: shop, uid: u29}
spec: {sourcePod: web-1, targetEndpoint: "192.0.2.1:2379"}
status:
  outages:
  - {start: "2024-03-05T10:00:00Z", end: null, startLogs: [{reason: TCPConnectError, message: i/o timeout}]}
