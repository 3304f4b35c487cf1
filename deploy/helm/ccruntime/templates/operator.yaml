{{/* Generated from deploy/ by hack/generate. Do not edit. */}}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-node-pods
  namespace: {{ toJson .Release.Namespace }}
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
    - operator: In
      scopeName: PriorityClass
      values:
      - system-node-critical
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-node
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-payload
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-privileged
  namespace: {{ toJson .Release.Namespace }}
rules:
- apiGroups:
  - security.openshift.io
  resourceNames:
  - privileged
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-payload
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-viewer
rules:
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
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-manager
subjects:
- kind: ServiceAccount
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-privileged
  namespace: {{ toJson .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ccruntime-privileged
subjects:
- kind: ServiceAccount
  name: ccruntime-node
  namespace: {{ toJson .Release.Namespace }}
- kind: ServiceAccount
  name: ccruntime-payload
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ccruntime-manager
subjects:
- kind: ServiceAccount
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: ccruntime
  name: ccruntime-metrics
  namespace: {{ toJson .Release.Namespace }}
spec:
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: ccruntime
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: ccruntime
  name: ccruntime-manager
  namespace: {{ toJson .Release.Namespace }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: manager
      app.kubernetes.io/name: ccruntime
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: manager
        openshift.io/required-scc: restricted-v2
      labels:
        app.kubernetes.io/component: manager
        app.kubernetes.io/name: ccruntime
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
            weight: 50
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/master
                operator: Exists
            weight: 50
      containers:
      - args:
        - manager
        - --leader-elect
        command:
        - /usr/bin/ccruntime
        env:
        - name: RELATED_IMAGE_INSTALLER
          value: {{ toJson .Values.image }}
        - name: CCRUNTIME_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        image: {{ toJson .Values.image }}
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: probes
          periodSeconds: 20
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 8443
          name: metrics
        - containerPort: 8081
          name: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .Values.manager.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      imagePullSecrets: {{ toJson .Values.manager.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.manager.nodeSelector }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: ccruntime-manager
      tolerations: {{ toJson .Values.manager.tolerations }}
