# Single-node or three-node OpenShift, whose nodes are all in the master pool.
# A single node takes the API down while it reboots.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  ccNodeSelector:
    matchLabels:
      node-role.kubernetes.io/master: ""
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    defaultRuntimeClassName: kata-qemu
