# Generated from deploy/ by hack/generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-privileged
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-privileged
subjects:
- kind: ServiceAccount
  name: ccruntime-node
- kind: ServiceAccount
  name: ccruntime-payload
