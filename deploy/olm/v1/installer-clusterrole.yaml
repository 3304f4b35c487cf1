# hack/generate adds the rules of the bundle's ClusterRoles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-installer
rules:
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensions/finalizers]
    resourceNames: [ccruntime]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [ccruntimes.confidentialcontainers.org]
    verbs: [get, update, patch, delete]
  # OLM makes up their names, and new ones for each release.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [create, list, watch, get, update, patch, delete]
  # OLM watches each kind that it installs in all namespaces.
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
