attestation:
  images:
    policyURI: a/b/c
  kbs:
    url: https://kbs.example.com
config:
  environmentVariables:
  - name: AGENT_HTTPS_PROXY
    value: http://proxy.example.com:3128
  - name: AGENT_NO_PROXY
    value: .example.com
  payloadImage: quay.io/kata-containers/kata-deploy:3.23.0
  runtimeClasses:
  - name: kata-qemu-snp
