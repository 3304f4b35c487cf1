# A disconnected cluster with no operator, for `ccruntime render`. Both images
# come from your own registry: `ccruntime mirror` copies them there, and writes
# a CcRuntime like this one with digests in place of the tags.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  installMethod: MachineConfig
  installerImage: registry.example.com/kata/ccruntime:latest
  config:
    payloadImage: registry.example.com/kata/kata-deploy:4.1.0
    defaultRuntimeClassName: kata-qemu
