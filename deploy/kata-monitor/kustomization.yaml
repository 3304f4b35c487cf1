# Optional. Apply it after the operator. podmonitor.yaml needs the Prometheus
# Operator's CRDs: without them, leave that file out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: confidential-containers-system
resources:
  - daemonset.yaml
  - podmonitor.yaml
