# Prometheus presents this account's token, which can read /metrics and nothing
# else. OpenShift's user-workload Prometheus refuses to send its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-scraper
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: ccruntime-scraper
  annotations:
    kubernetes.io/service-account.name: ccruntime-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ccruntime-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ccruntime-metrics-reader
subjects:
  - kind: ServiceAccount
    name: ccruntime-scraper
