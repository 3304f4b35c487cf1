# AMD SEV-SNP on the workers that have it, two nodes at a time.
# The operator has Node Feature Discovery set this label, once the kernel has the feature on.
# Where the kernel arguments below are still to do that, label the nodes yourself.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: sev-snp
spec:
  ccNodeSelector:
    matchLabels:
      amd.feature.node.kubernetes.io/snp: "true"
  rollout:
    maxUnavailable: 2
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-qemu-snp
  openshift:
    # The firmware must enable SEV-SNP and the IOMMU.
    kernelArguments: [kvm_amd.sev=1, kvm_amd.sev_es=1, kvm_amd.sev_snp=1]
