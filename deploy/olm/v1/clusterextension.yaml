apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata:
  name: ccruntime
spec:
  namespace: confidential-containers-system
  # Newer releases of OLM ignore this, and install with their own account.
  serviceAccount:
    name: ccruntime-installer
  source:
    sourceType: Catalog
    catalog:
      packageName: ccruntime
      channels: [candidate]
      # No other catalog may supply a package of this name.
      selector:
        matchLabels:
          olm.operatorframework.io/metadata.name: ccruntime
