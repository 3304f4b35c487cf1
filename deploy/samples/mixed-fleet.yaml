# Plain, TDX and SEV-SNP workers under one CcRuntime. Each node offers the
# classes that its hardware can run, so no selectors are needed.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu
      - name: kata-qemu-snp
      - name: kata-qemu-tdx
      # The same shim with the guest's console open. Its measurements differ, and kata-qemu-tdx's stay as they are.
      - name: kata-qemu-tdx-debug
        shim: qemu-tdx
        debug: true
    defaultRuntimeClassName: kata-qemu
