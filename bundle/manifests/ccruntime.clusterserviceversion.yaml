# Generated from deploy/ by hack/generate. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "confidentialcontainers.org/v1beta1",
          "kind": "CcRuntime",
          "metadata": {
            "name": "kata"
          },
          "spec": {
            "config": {
              "defaultRuntimeClassName": "kata-qemu",
              "payloadImage": "quay.io/kata-containers/kata-deploy:4.1.0",
              "runtimeClasses": [
                {
                  "name": "kata-qemu"
                }
              ]
            }
          }
        }
      ]
    capabilities: Seamless Upgrades
    categories: Security
    containerImage: localhost/ccruntime:latest
    description: Installs Kata Containers and Confidential Containers on your nodes,
      from one CcRuntime.
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "true"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
    olm.skipRange: <0.1.0
    operatorframework.io/suggested-namespace: confidential-containers-system
    operatorframework.io/suggested-namespace-template: '{"kind":"Namespace","apiVersion":"v1","metadata":{"name":"confidential-containers-system","labels":{"app.kubernetes.io/name":"ccruntime","pod-security.kubernetes.io/audit":"privileged","pod-security.kubernetes.io/enforce":"privileged","pod-security.kubernetes.io/warn":"privileged","security.openshift.io/scc.podSecurityLabelSync":"false"},"annotations":{"openshift.io/node-selector":""}}}'
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/arch.ppc64le: supported
    operatorframework.io/arch.s390x: supported
    operatorframework.io/os.linux: supported
  name: ccruntime.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: A Kata or confidential runtime, and the nodes that should have
        it.
      displayName: CcRuntime
      kind: CcRuntime
      name: ccruntimes.confidentialcontainers.org
      resources:
      - kind: DaemonSet
        name: ""
        version: v1
      - kind: ConfigMap
        name: ""
        version: v1
      - kind: Pod
        name: ""
        version: v1
      specDescriptors:
      - description: The image that holds the runtime, such as a release of kata-deploy.
          Give a digest.
        displayName: Payload image
        path: config.payloadImage
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The classes to offer. The default is kata-qemu alone.
        displayName: Runtime classes
        path: config.runtimeClasses
      - description: The class that is also offered under the name "kata".
        displayName: Default class
        path: config.defaultRuntimeClassName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: The nodes to install on. The default is every worker.
        displayName: Nodes
        path: ccNodeSelector
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Node
      - description: MachineConfig reboots each node once per change. DaemonSet restarts
          only the container runtime.
        displayName: Install method
        path: installMethod
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Auto
        - urn:alm:descriptor:com.tectonic.ui:select:MachineConfig
        - urn:alm:descriptor:com.tectonic.ui:select:DaemonSet
      - description: Stops the operator from changing anything.
        displayName: Suspend
        path: suspend
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: How many nodes may change at once, as a number or a percentage.
        displayName: Nodes at once
        path: rollout.maxUnavailable
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - description: Kernel arguments for the nodes, such as kvm_intel.tdx=1.
        displayName: Kernel arguments
        path: openshift.kernelArguments
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      statusDescriptors:
      - description: What is happening, and what to do next.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: The number of selected nodes.
        displayName: Selected nodes
        path: totalNodesCount
        x-descriptors:
        - urn:alm:descriptor:text
      - description: The number of nodes that are verified.
        displayName: Installed nodes
        path: installationStatus.completed.completedNodesCount
        x-descriptors:
        - urn:alm:descriptor:text
      - description: The number of nodes that failed or are blocked.
        displayName: Failed nodes
        path: installationStatus.failed.failedNodesCount
        x-descriptors:
        - urn:alm:descriptor:text
      - description: The method in use.
        displayName: Install method
        path: installMethod
        x-descriptors:
        - urn:alm:descriptor:text
      - description: The names that a pod may give as runtimeClassName.
        displayName: Runtime classes
        path: runtimeClass
        x-descriptors:
        - urn:alm:descriptor:text
      version: v1beta1
  description: |
    Describe a runtime in a **CcRuntime**, and this operator installs it on the nodes that you
    select and offers it to pods as RuntimeClasses. Manifests written for the archived
    confidential-containers operator apply unchanged.

    ### What happens to the nodes

    On OpenShift the runtime arrives in a MachineConfig, so **each selected node is drained and
    rebooted once** per install, change or removal. The nodes and images are checked first.
    `installMethod: DaemonSet` restarts CRI-O instead, and is what hosted control planes get.
    Upgrading the operator reboots nothing.

    A node takes pods of a class only after its running container runtime has offered the handler.

    ### Before you start

    - Nodes need KVM: bare metal, or nested virtualization. Confidential classes need their TEE.
    - The installer's pods are privileged, so give the operator a namespace of its own.
    - Behind a proxy, nodes pull images with the cluster's settings. Guests that pull for
      themselves need `AGENT_HTTPS_PROXY` in the CcRuntime's `environmentVariables`.
    - On a disconnected cluster, also mirror the payload image, and name it by digest.

    ### Before you uninstall

    Delete every CcRuntime and wait until it is gone. The operator is what cleans the nodes.
  displayName: ccruntime
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+PHBhdGggZD0iTTMyIDMgOCAxMnYxOWMwIDE0IDEwIDI1IDI0IDMwIDE0LTUgMjQtMTYgMjQtMzBWMTJ6IiBmaWxsPSIjMWQ0ZTg5Ii8+PHBhdGggZD0ibTMyIDE3IDEzIDd2MTVsLTEzIDctMTMtN1YyNHoiIGZpbGw9IiNmZmYiLz48cGF0aCBkPSJtMTkgMjQgMTMgNyAxMy03TTMyIDMxdjE1IiBmaWxsPSJub25lIiBzdHJva2U9IiMxZDRlODkiIHN0cm9rZS13aWR0aD0iMiIvPjwvc3ZnPgo=
    mediatype: image/svg+xml
  install:
    spec:
      clusterPermissions:
      - rules:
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
        serviceAccountName: ccruntime-manager
      - rules: []
        serviceAccountName: ccruntime-node
      - rules: []
        serviceAccountName: ccruntime-payload
      deployments:
      - label:
          app.kubernetes.io/component: manager
          app.kubernetes.io/name: ccruntime
        name: ccruntime-manager
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/component: manager
              app.kubernetes.io/name: ccruntime
          strategy: {}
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
                  value: localhost/ccruntime:latest
                - name: CCRUNTIME_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: GOMEMLIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                image: localhost/ccruntime:latest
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
                resources:
                  limits:
                    memory: 512Mi
                  requests:
                    cpu: 10m
                    memory: 128Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
              nodeSelector:
                kubernetes.io/os: linux
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: ccruntime-manager
              tolerations:
              - effect: NoSchedule
                key: node-role.kubernetes.io/control-plane
                operator: Exists
              - effect: NoSchedule
                key: node-role.kubernetes.io/master
                operator: Exists
              - key: CriticalAddonsOnly
                operator: Exists
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: false
    type: SingleNamespace
  - supported: false
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - kata
  - confidential containers
  - tdx
  - sev-snp
  - sgx
  - runtimeclass
  maturity: alpha
  minKubeVersion: 1.25.0
  provider:
    name: ccruntime
  relatedImages:
  - image: localhost/ccruntime:latest
    name: installer
  version: 0.1.0
