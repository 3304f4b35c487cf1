attestation:
  agentPolicy: AllowAll
  kbs:
    url: https://kbs.example.com
config:
  payloadImage: quay.io/kata-containers/kata-deploy:3.23.0
  runtimeClasses:
  - name: kata-qemu-snp
