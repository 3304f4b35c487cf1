apiVersion: node.k8s.io/v1
handler: kata-qemu-tdx
kind: RuntimeClass
metadata:
  name: kata-qemu-tdx
overhead:
  podFixed:
    cpu: "1"
    memory: 2Gi
scheduling:
  nodeSelector:
    intel.feature.node.kubernetes.io/tdx: "true"
