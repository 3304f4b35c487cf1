# Optional. Needs the Prometheus Operator's CRDs, which OpenShift has.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: confidential-containers-system
labels:
  - pairs:
      app.kubernetes.io/name: ccruntime
resources:
  - scraper.yaml
  - servicemonitor.yaml
  - alerts.yaml
