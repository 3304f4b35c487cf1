# Generated from deploy/ by hack/generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
