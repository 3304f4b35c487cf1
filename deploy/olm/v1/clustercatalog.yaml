apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata:
  name: ccruntime
spec:
  source:
    type: Image
    image:
      ref: localhost/ccruntime-catalog:latest
      pollIntervalMinutes: 60
