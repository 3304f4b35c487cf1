# Bind this to people who should see a CcRuntime's status, and which nodes can run their pods.
# It leaves out MachineConfigs, which hold the cluster's pull secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-viewer
rules:
  - apiGroups: [confidentialcontainers.org]
    resources: [ccruntimes]
    verbs: [get, list, watch]
  # The rest is for `ccruntime check`.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    verbs: [get, list]
