# The operator first, and then its CcRuntime. The paths are those in your repository.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: ccruntime-operator
  namespace: flux-system
spec:
  interval: 1h
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: deploy/gitops/flux/operator
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: ccruntime
  namespace: flux-system
spec:
  interval: 1h
  dependsOn:
    - name: ccruntime-operator
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: deploy/gitops/flux/runtime
  prune: true
  # Flux reads a CcRuntime's conditions with no help. A rollout that outlasts the
  # timeout goes on, and Flux looks again. A short one lets your next commit in sooner.
  wait: true
  timeout: 10m
  retryInterval: 1m
