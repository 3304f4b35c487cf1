# The part of the ClusterServiceVersion that is written by hand. hack/generate
# adds the name, icon, examples, images, deployment and permissions from deploy/.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Seamless Upgrades
    categories: Security
    description: Installs Kata Containers and Confidential Containers on your nodes, from one CcRuntime.
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/fips-compliant: "false"
    features.operators.openshift.io/proxy-aware: "true"
    features.operators.openshift.io/tls-profiles: "false"
    features.operators.openshift.io/token-auth-aws: "false"
    features.operators.openshift.io/token-auth-azure: "false"
    features.operators.openshift.io/token-auth-gcp: "false"
  labels:
    operatorframework.io/os.linux: supported
spec:
  version: 0.1.0
  displayName: ccruntime
  maturity: alpha
  minKubeVersion: 1.25.0
  provider:
    name: ccruntime
  keywords: [kata, confidential containers, tdx, sev-snp, sgx, runtimeclass]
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
  # OLM v1 needs AllNamespaces. Both modes give the operator the same rights.
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: true}
  customresourcedefinitions:
    owned:
      - name: ccruntimes.confidentialcontainers.org
        kind: CcRuntime
        version: v1beta1
        displayName: CcRuntime
        description: A Kata or confidential runtime, and the nodes that should have it.
        resources:
          - {kind: DaemonSet, version: v1, name: ""}
          - {kind: ConfigMap, version: v1, name: ""}
          - {kind: Pod, version: v1, name: ""}
        specDescriptors:
          - path: config.payloadImage
            displayName: Payload image
            description: The image that holds the runtime, such as a release of kata-deploy. Give a digest.
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:text"]
          - path: config.runtimeClasses
            displayName: Runtime classes
            description: The classes to offer. The default is kata-qemu alone.
          - path: config.defaultRuntimeClassName
            displayName: Default class
            description: The class that is also offered under the name "kata".
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:text"]
          - path: ccNodeSelector
            displayName: Nodes
            description: The nodes to install on. The default is every worker.
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:selector:core:v1:Node"]
          - path: installMethod
            displayName: Install method
            description: MachineConfig reboots each node once per change. DaemonSet restarts only the container runtime.
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:select:Auto
              - urn:alm:descriptor:com.tectonic.ui:select:MachineConfig
              - urn:alm:descriptor:com.tectonic.ui:select:DaemonSet
          - path: suspend
            displayName: Suspend
            description: Stops the operator from changing anything.
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:booleanSwitch"]
          - path: rollout.maxUnavailable
            displayName: Nodes at once
            description: How many nodes may change at once, as a number or a percentage.
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:advanced"]
          - path: openshift.kernelArguments
            displayName: Kernel arguments
            description: Kernel arguments for the nodes, such as kvm_intel.tdx=1.
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:advanced"]
        statusDescriptors:
          - path: conditions
            displayName: Conditions
            description: What is happening, and what to do next.
            x-descriptors: ["urn:alm:descriptor:io.kubernetes.conditions"]
          - path: totalNodesCount
            displayName: Selected nodes
            description: The number of selected nodes.
            x-descriptors: ["urn:alm:descriptor:text"]
          - path: installationStatus.completed.completedNodesCount
            displayName: Installed nodes
            description: The number of nodes that are verified.
            x-descriptors: ["urn:alm:descriptor:text"]
          - path: installationStatus.failed.failedNodesCount
            displayName: Failed nodes
            description: The number of nodes that failed or are blocked.
            x-descriptors: ["urn:alm:descriptor:text"]
          - path: installMethod
            displayName: Install method
            description: The method in use.
            x-descriptors: ["urn:alm:descriptor:text"]
          - path: runtimeClass
            displayName: Runtime classes
            description: The names that a pod may give as runtimeClassName.
            x-descriptors: ["urn:alm:descriptor:text"]
