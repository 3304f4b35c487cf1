apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses: [{name: kata-qemu-coco-dev-runtime-rs}]
  attestation:
    kbs: {url: "https://kbs.example.com"}
