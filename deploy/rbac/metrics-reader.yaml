# Bind this to whoever scrapes the metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
