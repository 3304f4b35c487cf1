# One Application for the operator and its CcRuntime. Put in your own registry and repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ccruntime
  namespace: argocd
spec:
  project: default
  sources:
    - repoURL: registry.example.com/charts
      chart: ccruntime
      targetRevision: 0.1.0
    - repoURL: https://git.example.com/platform/cluster.git
      targetRevision: main
      path: deploy/gitops/argocd/runtime
  destination:
    server: https://kubernetes.default.svc
    namespace: confidential-containers-system
  syncPolicy:
    automated:
      prune: true
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: privileged
        security.openshift.io/scc.podSecurityLabelSync: "false"
      annotations:
        openshift.io/node-selector: ""
