# Our own installer's pods. They never call the API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-node
automountServiceAccountToken: false
---
# The pods of custom payloads and their hooks.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-payload
---
# What a custom payload needs. The manager binds it only while one is in use.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-payload
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ccruntime-privileged
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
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
