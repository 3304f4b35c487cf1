apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  labels:
    pools.operator.machineconfiguration.openshift.io/ccruntime-tdx: ""
    pools.operator.machineconfiguration.openshift.io/worker: ""
  name: ccruntime-tdx
spec:
  machineConfigSelector:
    matchExpressions:
    - key: machineconfiguration.openshift.io/role
      operator: In
      values:
      - worker
      - ccruntime-tdx
  nodeSelector:
    matchLabels:
      intel.feature.node.kubernetes.io/tdx: "true"
