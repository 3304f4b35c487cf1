apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
  annotations:
    # Deleting this takes Kata off the nodes, so removing the file does not do it.
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
