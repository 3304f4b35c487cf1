# Generated from deploy/ by hack/generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-manager
subjects:
- kind: ServiceAccount
  name: ccruntime-manager
