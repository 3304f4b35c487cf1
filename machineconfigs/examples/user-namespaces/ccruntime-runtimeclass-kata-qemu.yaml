apiVersion: node.k8s.io/v1
handler: kata-qemu
kind: RuntimeClass
metadata:
  name: kata-qemu
overhead:
  podFixed:
    cpu: 250m
    memory: 320Mi
scheduling:
  nodeSelector:
    node-role.kubernetes.io/worker: ""
