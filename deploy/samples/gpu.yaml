# NVIDIA GPUs passed through to plain and confidential VMs. It needs NVIDIA's GPU
# operator with sandboxWorkloads.enabled=true and sandboxWorkloads.mode=kata.
# Each class selects the nodes whose GPUs are in its mode. Pods ask for nvidia.com/pgpu.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: gpu
spec:
  ccNodeSelector:
    matchLabels:
      nvidia.com/gpu.workload.config: vm-passthrough
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu-nvidia-gpu
      - name: kata-qemu-nvidia-gpu-snp
      - name: kata-qemu-nvidia-gpu-tdx
