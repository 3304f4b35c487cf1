apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    defaultRuntimeClassName: kata-qemu-coco-dev-runtime-rs
    runtimeClasses:
      - name: kata-qemu
        allowedAnnotations: [default_memory, default_vcpus, runtime.disable_guest_seccomp]
      - name: kata-qemu-runtime-rs
      - name: kata-qemu-coco-dev
      - name: kata-qemu-coco-dev-runtime-rs
      - name: kata-qemu-nvidia-gpu
      - name: kata-fc
      - name: kata-remote
      - name: kata-shared
        shim: qemu-coco-dev-runtime-rs
        kataConfig: |
          [hypervisor.qemu]
          shared_fs = "virtio-fs"
      - name: kata-tuned
        shim: qemu-runtime-rs
        overhead: {memory: 8Gi}
        kataConfig: |
          [hypervisor.qemu]
          default_memory = 8192
          default_vcpus = 4
          [runtime]
          internetworking_model = "l3forwarding"
      - name: kata-guest-dirs
        shim: qemu
        kataConfig: |
          [runtime]
          disable_guest_empty_dir = false
      - name: kata-pulling
        shim: qemu
        pulltype: guest-pull
  attestation:
    kbs:
      url: https://kbs.example.com
    images:
      mirrors:
        - source: registry.example.com
          mirrors: [mirror.example.com]
  rollout:
    removalDelaySeconds: 0
