apiVersion: v1
items:
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: master
  spec:
    paused: false
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:14:40Z'
      status: 'True'
      type: Updated
    - lastTransitionTime: '2023-05-16T08:14:40Z'
      status: 'False'
      type: Updating
    - lastTransitionTime: '2023-05-16T08:06:40Z'
      status: 'False'
      type: Degraded
    degradedMachineCount: 0
    machineCount: 3
    updatedMachineCount: 3
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata:
    name: worker
  spec:
    paused: false
  status:
    conditions:
    - lastTransitionTime: '2023-05-16T08:14:40Z'
      status: 'True'
      type: Updated
    - lastTransitionTime: '2023-05-16T08:14:40Z'
      status: 'False'
      type: Updating
    - lastTransitionTime: '2023-05-16T08:06:40Z'
      status: 'False'
      type: Degraded
    degradedMachineCount: 0
    machineCount: 2
    updatedMachineCount: 2
kind: List
