apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: confidential-containers-system
resources:
  - manager.yaml
  - node.yaml
  - metrics-reader.yaml
  - viewer.yaml
