apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: ccruntime
  namespace: confidential-containers-system
spec:
  displayName: ccruntime
  sourceType: grpc
  image: localhost/ccruntime-catalog:latest
  grpcPodConfig:
    securityContextConfig: restricted
  updateStrategy:
    registryPoll:
      interval: 1h
