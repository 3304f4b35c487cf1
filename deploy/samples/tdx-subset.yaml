# Intel TDX on the workers that have it, in a pool of their own.
# The operator has Node Feature Discovery set this label, once the kernel has the feature on.
# Where the kernel arguments below are still to do that, label the nodes yourself.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: tdx
spec:
  ccNodeSelector:
    matchLabels:
      intel.feature.node.kubernetes.io/tdx: "true"
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu-tdx
  openshift:
    # The firmware must enable TDX, and the kernel must support it in KVM.
    kernelArguments: [kvm_intel.tdx=1, nohibernate]
