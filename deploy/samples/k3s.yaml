# k3s, RKE2, k0s, MicroK8s or plain containerd. Where there is no MachineConfig
# API, a DaemonSet detects each node's distribution, and no node reboots.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu
    defaultRuntimeClassName: kata-qemu
