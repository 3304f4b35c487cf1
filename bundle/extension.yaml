# Generated from deploy/ by hack/generate. Do not edit.
# The node pods are privileged. OpenShift is told not to derive these labels itself.
apiVersion: v1
kind: Namespace
metadata:
  name: confidential-containers-system
  labels:
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    # A cluster's default node selector would keep the node pods off some nodes.
    openshift.io/node-selector: ""
---
# GKE admits the node pods' priority class only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: ccruntime-node-pods
  namespace: confidential-containers-system
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-node-critical]
---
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ccruntime-installer
rules:
- apiGroups:
  - olm.operatorframework.io
  resourceNames:
  - ccruntime
  resources:
  - clusterextensions/finalizers
  verbs:
  - update
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - ccruntimes.confidentialcontainers.org
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - update
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - clusterrolebindings
  verbs:
  - create
  - list
  - watch
  - get
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - confidentialcontainers.org
  resources:
  - ccruntimes
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - confidentialcontainers.org
  resources:
  - ccruntimes/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  - events
  verbs:
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - cilium-config
  resources:
  - configmaps
  verbs:
  - list
- apiGroups:
  - machineconfiguration.openshift.io
  resources:
  - machineconfigs
  - machineconfigpools
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - machineconfiguration.openshift.io
  resources:
  - machineconfigs
  verbs:
  - get
- apiGroups:
  - machineconfiguration.openshift.io
  resources:
  - kubeletconfigs
  - containerruntimeconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - config.openshift.io
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - tuned.openshift.io
  resources:
  - tuneds
  verbs:
  - list
- apiGroups:
  - performance.openshift.io
  resources:
  - performanceprofiles
  verbs:
  - list
- apiGroups:
  - kataconfiguration.openshift.io
  resources:
  - kataconfigs
  verbs:
  - list
- apiGroups:
  - operator.openshift.io
  resources:
  - machineconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - operator.openshift.io
  resourceNames:
  - cluster
  resources:
  - machineconfigurations
  verbs:
  - patch
- apiGroups:
  - nfd.k8s-sigs.io
  - nfd.openshift.io
  resources:
  - nodefeaturerules
  verbs:
  - list
  - create
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  verbs:
  - create
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - ccruntime-payload
  resources:
  - clusterrolebindings
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - ccruntime-payload
  resources:
  - clusterroles
  verbs:
  - bind
- apiGroups:
  - ""
  resourceNames:
  - cc-operator-controller-manager
  resources:
  - serviceaccounts
  verbs:
  - list
- apiGroups:
  - apps
  resourceNames:
  - cc-operator-daemon-install
  - cc-operator-daemon-uninstall
  - cc-operator-post-uninstall-daemon
  - cc-operator-pre-install-daemon
  resources:
  - daemonsets
  verbs:
  - list
  - delete
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - ccruntimes.confidentialcontainers.org
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- nonResourceURLs:
  - /metrics
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - confidentialcontainers.org
  resources:
  - ccruntimes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ccruntime-installer
  namespace: confidential-containers-system
rules:
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  - services
  verbs:
  - create
  - get
  - update
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - get
  - update
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - create
  - get
  - update
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - security.openshift.io
  resourceNames:
  - privileged
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata:
  name: ccruntime
spec:
  source:
    type: Image
    image:
      ref: localhost/ccruntime-catalog:latest
      pollIntervalMinutes: 60
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata:
  name: ccruntime
spec:
  namespace: confidential-containers-system
  # Newer releases of OLM ignore this, and install with their own account.
  serviceAccount:
    name: ccruntime-installer
  source:
    sourceType: Catalog
    catalog:
      packageName: ccruntime
      channels: [candidate]
      # No other catalog may supply a package of this name.
      selector:
        matchLabels:
          olm.operatorframework.io/metadata.name: ccruntime
