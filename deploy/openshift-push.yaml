# What `make deploy-openshift` applies before it pushes to the internal registry.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-pusher
  namespace: confidential-containers-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ccruntime-pusher
  namespace: confidential-containers-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:image-builder
subjects:
  - kind: ServiceAccount
    name: ccruntime-pusher
---
# OpenShift gives an account its pull secret a moment after it is made, and a pod
# that starts sooner never gets it. So this one comes before the manager does.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-manager
  namespace: confidential-containers-system
  labels:
    app.kubernetes.io/name: ccruntime
