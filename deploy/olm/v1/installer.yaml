# The account with which OLM v1 installs the bundle. Do not bind it to cluster-admin:
# the manager makes pods in this namespace, and so could borrow its rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-installer
  namespace: confidential-containers-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ccruntime-installer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ccruntime-installer
subjects:
  - kind: ServiceAccount
    name: ccruntime-installer
    namespace: confidential-containers-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ccruntime-installer
  namespace: confidential-containers-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-installer
subjects:
  - kind: ServiceAccount
    name: ccruntime-installer
    namespace: confidential-containers-system
