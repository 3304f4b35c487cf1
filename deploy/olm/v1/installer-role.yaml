# hack/generate adds the rules of the bundle's Roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ccruntime-installer
  namespace: confidential-containers-system
rules:
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    verbs: [create, get, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, get, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [create, get, update, patch, delete]
