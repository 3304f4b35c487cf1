# Put in your own registry.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: ccruntime
  namespace: flux-system
spec:
  interval: 1h
  url: oci://registry.example.com/charts/ccruntime
  ref:
    tag: 0.1.0
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ccruntime
  namespace: flux-system
spec:
  interval: 1h
  chartRef:
    kind: OCIRepository
    name: ccruntime
  releaseName: ccruntime
  targetNamespace: confidential-containers-system
  install:
    createNamespace: true
