apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: confidential-containers-system
resources:
  - deployment.yaml
  - service.yaml
configurations:
  - image-fields.yaml
