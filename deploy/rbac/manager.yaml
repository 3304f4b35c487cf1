apiVersion: v1
kind: ServiceAccount
metadata:
  name: ccruntime-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-manager
rules:
  - apiGroups: [confidentialcontainers.org]
    resources: [ccruntimes]
    verbs: [list, watch, patch]
  - apiGroups: [confidentialcontainers.org]
    resources: [ccruntimes/status]
    verbs: [patch]
  # Labels, startup taints and the installer's last result.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  # Pods that still use a class hold up its removal. Events tell of refused node pods and lost handlers.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch, create, patch, delete]
  # The policies that refuse pods of those classes, or warn their authors.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch, create, patch, delete]
  # One setting of Cilium's keeps Kata pods from every Service.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cilium-config]
    verbs: [list]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs, machineconfigpools]
    verbs: [list, watch, create, patch, delete]
  # Their bodies are too large to cache.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs]
    verbs: [get]
  # What our pool inherits from the worker pool, and what it cannot.
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [kubeletconfigs, containerruntimeconfigs]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [nodes]
    verbs: [list, watch]
  # Other operators that one more pool would disturb, or whose RuntimeClass has our alias's name.
  - apiGroups: [tuned.openshift.io]
    resources: [tuneds]
    verbs: [list]
  - apiGroups: [performance.openshift.io]
    resources: [performanceprofiles]
    verbs: [list]
  - apiGroups: [kataconfiguration.openshift.io]
    resources: [kataconfigs]
    verbs: [list]
  # Our entries in the node disruption policy.
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    resourceNames: [cluster]
    verbs: [patch]
  # The rule that labels the nodes with a TEE, where Node Feature Discovery runs.
  - apiGroups: [nfd.k8s-sigs.io, nfd.openshift.io]
    resources: [nodefeaturerules]
    verbs: [list, create, patch, delete]
  # A custom payload's account is bound only while such a CcRuntime exists.
  # Kubernetes cannot limit "create" to one name.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [ccruntime-payload]
    verbs: [list, watch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [ccruntime-payload]
    verbs: [bind]
  # The archived operator's account and DaemonSets, in whichever namespace it ran.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [cc-operator-controller-manager]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames:
      - cc-operator-daemon-install
      - cc-operator-daemon-uninstall
      - cc-operator-post-uninstall-daemon
      - cc-operator-pre-install-daemon
    verbs: [list, delete]
  # To notice a CRD that is older than the manager.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [ccruntimes.confidentialcontainers.org]
    verbs: [get]
  # To check who asks for the metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ccruntime-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ccruntime-manager
subjects:
  - kind: ServiceAccount
    name: ccruntime-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ccruntime-manager
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, patch, delete]
  # Canaries are plain pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ccruntime-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-manager
subjects:
  - kind: ServiceAccount
    name: ccruntime-manager
