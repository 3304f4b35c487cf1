apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
  annotations:
    # The operator is in wave 0. So this is created after it, and deleted before it.
    argocd.argoproj.io/sync-wave: "1"
    # The first sync brings the CRD. Deleting this takes Kata off the nodes, so a person must confirm it.
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true,Prune=confirm,Delete=confirm
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
