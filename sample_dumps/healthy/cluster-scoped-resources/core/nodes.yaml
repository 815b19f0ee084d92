apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machineconfiguration.openshift.io/reason: ''
      machineconfiguration.openshift.io/state: Done
    creationTimestamp: '2023-05-16T08:02:30Z'
    labels:
      node-role.kubernetes.io/master: ''
    name: master-0
    uid: 9531985d-5d9d-49f8-9818-e811892f902b
  spec: {}
  status:
    addresses:
    - address: 192.0.2.11
      type: InternalIP
    conditions:
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:02:30Z'
      reason: KubeletHasSufficientMemory
      status: 'False'
      type: MemoryPressure
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:03:32Z'
      message: kubelet is posting ready status
      reason: KubeletReady
      status: 'True'
      type: Ready
    nodeInfo:
      bootID: 36f675cc-81e7-4ef5-a8e2-5d940ed90475
      kubeletVersion: v1.25.8+27e744f
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machineconfiguration.openshift.io/reason: ''
      machineconfiguration.openshift.io/state: Done
    creationTimestamp: '2023-05-16T08:02:37Z'
    labels:
      node-role.kubernetes.io/master: ''
    name: master-1
    uid: 6b0d549b-6f03-475a-9600-a35a099950d8
  spec: {}
  status:
    addresses:
    - address: 192.0.2.12
      type: InternalIP
    conditions:
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:02:37Z'
      reason: KubeletHasSufficientMemory
      status: 'False'
      type: MemoryPressure
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:03:39Z'
      message: kubelet is posting ready status
      reason: KubeletReady
      status: 'True'
      type: Ready
    nodeInfo:
      bootID: 8d116ece-1738-47d9-bd9c-172411e20b8f
      kubeletVersion: v1.25.8+27e744f
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machineconfiguration.openshift.io/reason: ''
      machineconfiguration.openshift.io/state: Done
    creationTimestamp: '2023-05-16T08:02:44Z'
    labels:
      node-role.kubernetes.io/master: ''
    name: master-2
    uid: 90c192cf-d3ac-44af-8f21-ddb66cad4a26
  spec: {}
  status:
    addresses:
    - address: 192.0.2.13
      type: InternalIP
    conditions:
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:02:44Z'
      reason: KubeletHasSufficientMemory
      status: 'False'
      type: MemoryPressure
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:03:46Z'
      message: kubelet is posting ready status
      reason: KubeletReady
      status: 'True'
      type: Ready
    nodeInfo:
      bootID: a170b338-3926-4059-b28c-105d1fb17c23
      kubeletVersion: v1.25.8+27e744f
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machineconfiguration.openshift.io/reason: ''
      machineconfiguration.openshift.io/state: Done
    creationTimestamp: '2023-05-16T08:12:27Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: worker-0
    uid: 0fd630f1-f29d-4da9-953f-48f1a09f76b5
  spec: {}
  status:
    addresses:
    - address: 192.0.2.14
      type: InternalIP
    conditions:
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:12:27Z'
      reason: KubeletHasSufficientMemory
      status: 'False'
      type: MemoryPressure
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:13:29Z'
      message: kubelet is posting ready status
      reason: KubeletReady
      status: 'True'
      type: Ready
    nodeInfo:
      bootID: 0cb1e29c-658c-4a14-95e6-0af593bd04cf
      kubeletVersion: v1.25.8+27e744f
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      machineconfiguration.openshift.io/reason: ''
      machineconfiguration.openshift.io/state: Done
    creationTimestamp: '2023-05-16T08:12:36Z'
    labels:
      node-role.kubernetes.io/worker: ''
    name: worker-1
    uid: 8e81973e-0bec-47b0-b898-d190f9ebdacc
  spec: {}
  status:
    addresses:
    - address: 192.0.2.15
      type: InternalIP
    conditions:
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:12:36Z'
      reason: KubeletHasSufficientMemory
      status: 'False'
      type: MemoryPressure
    - lastHeartbeatTime: '2023-05-16T08:58:30Z'
      lastTransitionTime: '2023-05-16T08:13:38Z'
      message: kubelet is posting ready status
      reason: KubeletReady
      status: 'True'
      type: Ready
    nodeInfo:
      bootID: 6b4cb242-4a23-4596-a217-beaddbc496cb
      kubeletVersion: v1.25.8+27e744f
kind: List
