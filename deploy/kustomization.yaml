# The whole operator. To use your own image or namespace, list this directory
# under resources in a kustomization of yours: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: confidential-containers-system
labels:
  - pairs:
      app.kubernetes.io/name: ccruntime
resources:
  - namespace.yaml
  - quota.yaml
  - crd/confidentialcontainers.org_ccruntimes.yaml
  - rbac
  - manager
