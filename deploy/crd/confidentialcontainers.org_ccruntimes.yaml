apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: ccruntimes.confidentialcontainers.org
spec:
  group: confidentialcontainers.org
  names:
    kind: CcRuntime
    listKind: CcRuntimeList
    plural: ccruntimes
    shortNames:
    - ccr
    singular: ccruntime
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.installationStatus.completed.completedNodesCount
      name: Installed
      type: integer
    - jsonPath: .status.totalNodesCount
      name: Nodes
      type: integer
    - jsonPath: .status.installMethod
      name: Method
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.runtimeClass
      name: Classes
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          CcRuntime installs Kata Containers or another confidential runtime on a set of nodes, and creates
          the RuntimeClasses that let pods use it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: What to install, where, and how fast.
            properties:
              acceptRisks:
                description: |-
                  Risks to accept, where the operator would otherwise refuse to install. PodAuthorsGetRootOnNodes
                  allows Kata before 4.0 on CRI-O, in a cluster that has no ValidatingAdmissionPolicy API. Whoever
                  may create a pod of the classes can then run any program as root on a node.
                items:
                  description: Risk is a danger that the operator takes only if the
                    spec names it.
                  enum:
                  - PodAuthorsGetRootOnNodes
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: set
              adopt:
                description: |-
                  Takes over the files, labels and RuntimeClasses that another installer,
                  such as kata-deploy, has left. Stop that installer first.
                type: boolean
              attestation:
                description: |-
                  The key broker, agent policy and image settings for the VMs of confidential classes. Each VM gets
                  them at boot, as a document called initdata.
                properties:
                  agentPolicy:
                    description: |-
                      What the host may ask the Kata agent in a pod's VM to do. NoExec, the default, refuses exec, attach,
                      exec probes, exec hooks and any change of policy. AllowAll is for debugging: whoever can exec into a
                      pod can read its secrets.
                    enum:
                    - NoExec
                    - AllowAll
                    type: string
                  allowPodsWithoutInitData:
                    description: |-
                      Lets a pod's VM start with no initdata. By default it refuses every request until it has some. With
                      this set, `ccruntime trustee` gives no secret to a single workload.
                    type: boolean
                  canaryResource:
                    description: |-
                      A key broker resource, such as default/canary/ping, that each canary (test pod) fetches to check
                      attestation. The Attested condition shows the result. Choose a resource that is not secret.
                    maxLength: 256
                    type: string
                  images:
                    description: How a pod's VM pulls images. The VM does not use
                      the node's mirrors, CAs or pull secrets.
                    properties:
                      caBundle:
                        description: The CAs of private registries, as PEM.
                        maxLength: 16384
                        type: string
                      credentialsURI:
                        description: |-
                          Where to get the registry credentials, in the format of auth.json: kbs:///REPOSITORY/TYPE/TAG, or a
                          file:// path inside the VM.
                        maxLength: 512
                        type: string
                      mirrors:
                        description: Mirrors to try before a registry, for tags and
                          digests alike.
                        items:
                          description: ImageMirrors lists the mirrors of a registry,
                            or of a path in one.
                          properties:
                            insecure:
                              description: Uses plain HTTP for these mirrors.
                              type: boolean
                            mirrors:
                              description: The prefixes that replace source, tried
                                in this order.
                              items:
                                maxLength: 256
                                type: string
                              maxItems: 8
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            source:
                              description: The image name prefix to mirror, such as
                                quay.io or quay.io/example.
                              maxLength: 256
                              type: string
                          required:
                          - mirrors
                          - source
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - source
                        x-kubernetes-list-type: map
                      policy:
                        description: |-
                          The image signature policy itself, instead of policyURI. With keyData for its keys it needs no key
                          broker. It needs Kata 3.25 or later.
                        maxLength: 16384
                        type: string
                      policyURI:
                        description: |-
                          Where to get the image signature policy, in the format of containers-policy.json:
                          kbs:///REPOSITORY/TYPE/TAG, or a file:// path inside the VM.
                        maxLength: 512
                        type: string
                      proxy:
                        description: |-
                          The proxy for image pulls. The default comes from AGENT_HTTPS_PROXY and AGENT_NO_PROXY in
                          config.environmentVariables.
                        properties:
                          httpProxy:
                            description: The proxy for plain HTTP.
                            maxLength: 1024
                            type: string
                          httpsProxy:
                            description: The proxy for HTTPS, such as http://proxy.example.com:3128.
                            maxLength: 1024
                            type: string
                          noProxy:
                            description: The hosts, domains and networks to reach
                              directly, separated by commas.
                            maxLength: 4096
                            type: string
                        type: object
                    type: object
                  initData:
                    description: |-
                      A complete initdata document, as TOML, to use instead of kbs, agentPolicy and images. Initdata is
                      the configuration that a confidential VM gets at boot. Each VM gets these exact bytes.
                    maxLength: 49152
                    minLength: 1
                    type: string
                  kbs:
                    description: |-
                      The key broker, such as Trustee, that checks a guest and gives it its secrets. Leave it out if you
                      need only images.
                    properties:
                      caBundle:
                        description: |-
                          The CA that signed the key broker's TLS certificate, as PEM. Give the CA rather than the certificate
                          itself, so that renewing the certificate does not change the initdata's digest.
                        maxLength: 16384
                        type: string
                      url:
                        description: The key broker's URL, as reached from a pod,
                          such as https://kbs.example.com.
                        maxLength: 1024
                        minLength: 1
                        type: string
                    required:
                    - url
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either kbs or initData, or only images
                  rule: 'has(self.initData) ? !has(self.kbs) : has(self.kbs) || has(self.images)'
                - message: 'canaryResource needs a key broker: give kbs, or remove
                    it'
                  rule: '!has(self.canaryResource) || has(self.kbs) || has(self.initData)'
                - message: 'initData is the whole document: remove agentPolicy and
                    images, or give kbs instead'
                  rule: '!has(self.initData) || !has(self.agentPolicy) && !has(self.images)'
              ccNodeSelector:
                description: |-
                  The nodes to install on. An empty selector selects every node. If unset, the nodes labelled
                  node-role.kubernetes.io/worker or node.kubernetes.io/worker are selected or, if there are none,
                  every Linux node without a control-plane taint. The operator chooses between those two rules once,
                  and records it in the status.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              ccTolerations:
                description: |-
                  Tolerations that let the DaemonSet method install on tainted nodes. A MachineConfig applies to its
                  whole pool regardless of taints.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: Effect indicates the taint effect to match.
                      type: string
                    key:
                      description: Key is the taint key that the toleration applies
                        to.
                      type: string
                    operator:
                      description: Operator represents a key's relationship to the
                        value.
                      type: string
                    tolerationSeconds:
                      description: TolerationSeconds represents the period of time
                        the toleration (which must be of effect NoExecute, otherwise
                        this field is ignored) tolerates the taint.
                      format: int64
                      type: integer
                    value:
                      description: Value is the taint value the toleration matches
                        to.
                      type: string
                  type: object
                maxItems: 256
                type: array
              config:
                description: The image that holds the runtime (the payload), and the
                  RuntimeClasses to create from it.
                properties:
                  ImagePullSecret:
                    description: |-
                      The old spelling of imagePullSecret, from before v0.13 of the archived Confidential Containers
                      operator. If both are set, imagePullSecret is used.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  cleanupCmd:
                    description: The command that runs on a node after uninstallCmd,
                      usually to restart the container runtime.
                    items:
                      type: string
                    type: array
                  debug:
                    description: |-
                      Turns on Kata's debug logs and console for every class. This changes their TEE measurements. To
                      debug one class, set debug on that class instead.
                    type: boolean
                  defaultRuntimeClassName:
                    description: The class that pods also get with runtimeClassName
                      "kata".
                    maxLength: 63
                    type: string
                  environmentVariables:
                    description: |-
                      Environment variables for a custom payload (see installCmd) and its hooks. The operator's own
                      installer reads kata-deploy's well-known ones, such as AGENT_HTTPS_PROXY, and warns about the
                      others.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: Name of the environment variable.
                          type: string
                        value:
                          description: Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in
                            the container and any service environment variables.
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: The key to select.
                                  type: string
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              description: 'Selects a field of the pod: supports metadata.name,
                                metadata.namespace, `metadata.labels[''<KEY>'']`,
                                `metadata.annotations[''<KEY>'']`, spec.nodeName,
                                spec.serviceAccountName, status.hostIP, status.podIP,
                                status.podIPs.'
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              description: FileKeyRef selects a key of the env file.
                              properties:
                                key:
                                  description: The key within the env file.
                                  type: string
                                optional:
                                  default: false
                                  description: Specify whether the file or its key
                                    must be defined.
                                  type: boolean
                                path:
                                  description: The path within the volume from which
                                    to select the file.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              description: 'Selects a resource of the container: only
                                resources limits and requests (limits.cpu, limits.memory,
                                limits.ephemeral-storage, requests.cpu, requests.memory
                                and requests.ephemeral-storage) are currently supported.'
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.
                                  type: string
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 256
                    type: array
                  guestInitrdImage:
                    description: An image whose file /initrd replaces the guest root
                      filesystem of every class.
                    maxLength: 512
                    pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                    type: string
                  guestKernelImage:
                    description: An image whose file /kernel replaces the guest kernel
                      of every class.
                    maxLength: 512
                    pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                    type: string
                  imagePullPolicy:
                    description: |-
                      The pull policy of the pods that the operator runs on the nodes. The default is IfNotPresent, or
                      Always for a custom payload (see installCmd).
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    - ""
                    type: string
                  imagePullSecret:
                    description: A pull secret in the operator's namespace, for the
                      pods that it runs on the nodes.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  installCmd:
                    description: |-
                      The command that installs a custom payload: an image that installs itself with its own commands. If
                      it is empty or is kata-deploy's stock script, the operator's own installer does the work.
                    items:
                      type: string
                    type: array
                  installDoneLabel:
                    additionalProperties:
                      type: string
                    description: |-
                      The label (only one) that marks a node as installed. A custom payload (see installCmd) must set it
                      itself. The default is katacontainers.io/kata-runtime=true, or
                      confidentialcontainers.org/enclave-cc=true for enclave-cc.
                    maxProperties: 1
                    type: object
                  installType:
                    description: |-
                      Where the files come from: bundle (the default) takes them from
                      payloadImage; osnative uses the RHCOS sandboxed-containers extension.
                    enum:
                    - bundle
                    - osnative
                    type: string
                  installerVolumeMounts:
                    description: Where the pods of a custom payload (see installCmd)
                      mount installerVolumes.
                    items:
                      description: VolumeMount describes a mounting of a Volume within
                        a container.
                      properties:
                        mountPath:
                          description: Path within the container at which the volume
                            should be mounted.
                          type: string
                        mountPropagation:
                          description: mountPropagation determines how mounts are
                            propagated from the host to container and the other way
                            around.
                          type: string
                        name:
                          description: This must match the Name of a Volume.
                          type: string
                        readOnly:
                          description: Mounted read-only if true, read-write otherwise
                            (false or unspecified).
                          type: boolean
                        recursiveReadOnly:
                          description: RecursiveReadOnly specifies whether read-only
                            mounts should be handled recursively.
                          type: string
                        subPath:
                          description: Path within the volume from which the container's
                            volume should be mounted.
                          type: string
                        subPathExpr:
                          description: Expanded path within the volume from which
                            the container's volume should be mounted.
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                  installerVolumes:
                    description: Volumes for the pods of a custom payload (see installCmd).
                    items:
                      description: Volume represents a named volume in a pod that
                        may be accessed by any container in the pod.
                      properties:
                        awsElasticBlockStore:
                          description: awsElasticBlockStore represents an AWS Disk
                            resource that is attached to a kubelet's host machine
                            and then exposed to the pod.
                          properties:
                            fsType:
                              description: fsType is the filesystem type of the volume
                                that you want to mount.
                              type: string
                            partition:
                              description: partition is the partition in the volume
                                that you want to mount.
                              format: int32
                              type: integer
                            readOnly:
                              description: readOnly value true will force the readOnly
                                setting in VolumeMounts.
                              type: boolean
                            volumeID:
                              description: volumeID is unique ID of the persistent
                                disk resource in AWS (Amazon EBS volume).
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          description: azureDisk represents an Azure Data Disk mount
                            on the host and bind mount to the pod.
                          properties:
                            cachingMode:
                              description: 'cachingMode is the Host Caching mode:
                                None, Read Only, Read Write.'
                              type: string
                            diskName:
                              description: diskName is the Name of the data disk in
                                the blob storage
                              type: string
                            diskURI:
                              description: diskURI is the URI of data disk in the
                                blob storage
                              type: string
                            fsType:
                              default: ext4
                              description: fsType is Filesystem type to mount.
                              type: string
                            kind:
                              description: 'kind expected values are Shared: multiple
                                blob disks per storage account Dedicated: single blob
                                disk per storage account Managed: azure managed data
                                disk (only in managed availability set).'
                              type: string
                            readOnly:
                              default: false
                              description: readOnly Defaults to false (read/write).
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          description: azureFile represents an Azure File Service
                            mount on the host and bind mount to the pod.
                          properties:
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretName:
                              description: secretName is the name of secret that contains
                                Azure Storage Account Name and Key
                              type: string
                            shareName:
                              description: shareName is the azure share Name
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          description: cephFS represents a Ceph FS mount on the host
                            that shares a pod's lifetime.
                          properties:
                            monitors:
                              description: 'monitors is Required: Monitors is a collection
                                of Ceph monitors'
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            path:
                              description: 'path is Optional: Used as the mounted
                                root, rather than the full Ceph tree, default is /'
                              type: string
                            readOnly:
                              description: 'readOnly is Optional: Defaults to false
                                (read/write).'
                              type: boolean
                            secretFile:
                              description: 'secretFile is Optional: SecretFile is
                                the path to key ring for User, default is /etc/ceph/user.secret'
                              type: string
                            secretRef:
                              description: 'secretRef is Optional: SecretRef is reference
                                to the authentication secret for User, default is
                                empty.'
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              description: 'user is optional: User is the rados user
                                name, default is admin'
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          description: cinder represents a cinder volume attached
                            and mounted on kubelets host machine.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: 'secretRef is optional: points to a secret
                                object containing parameters used to connect to OpenStack.'
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeID:
                              description: volumeID used to identify the volume in
                                cinder.
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          description: configMap represents a configMap that should
                            populate this volume
                          properties:
                            defaultMode:
                              description: 'defaultMode is optional: mode bits used
                                to set permissions on created files by default.'
                              format: int32
                              type: integer
                            items:
                              description: items if unspecified, each key-value pair
                                in the Data field of the referenced ConfigMap will
                                be projected into the volume as a file whose name
                                is the key and content is the value.
                              items:
                                description: Maps a string key to a path within a
                                  volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: 'mode is Optional: mode bits used
                                      to set permissions on this file.'
                                    format: int32
                                    type: integer
                                  path:
                                    description: path is the relative path of the
                                      file to map the key to.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              default: ""
                              description: Name of the referent.
                              type: string
                            optional:
                              description: optional specify whether the ConfigMap
                                or its keys must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        csi:
                          description: csi (Container Storage Interface) represents
                            ephemeral storage that is handled by certain external
                            CSI drivers.
                          properties:
                            driver:
                              description: driver is the name of the CSI driver that
                                handles this volume.
                              type: string
                            fsType:
                              description: fsType to mount.
                              type: string
                            nodePublishSecretRef:
                              description: nodePublishSecretRef is a reference to
                                the secret object containing sensitive information
                                to pass to the CSI driver to complete the CSI NodePublishVolume
                                and NodeUnpublishVolume calls.
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            readOnly:
                              description: readOnly specifies a read-only configuration
                                for the volume.
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              description: volumeAttributes stores driver-specific
                                properties that are passed to the CSI driver.
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          description: downwardAPI represents downward API about the
                            pod that should populate this volume
                          properties:
                            defaultMode:
                              description: 'Optional: mode bits to use on created
                                files by default.'
                              format: int32
                              type: integer
                            items:
                              description: Items is a list of downward API volume
                                file
                              items:
                                description: DownwardAPIVolumeFile represents information
                                  to create the file containing the pod field
                                properties:
                                  fieldRef:
                                    description: 'Required: Selects a field of the
                                      pod: only annotations, labels, name, namespace
                                      and uid are supported.'
                                    properties:
                                      apiVersion:
                                        description: Version of the schema the FieldPath
                                          is written in terms of, defaults to "v1".
                                        type: string
                                      fieldPath:
                                        description: Path of the field to select in
                                          the specified API version.
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  mode:
                                    description: 'Optional: mode bits used to set
                                      permissions on this file, must be an octal value
                                      between 0000 and 0777 or a decimal value between
                                      0 and 511.'
                                    format: int32
                                    type: integer
                                  path:
                                    description: 'Required: Path is the relative path
                                      name of the file to be created.'
                                    type: string
                                  resourceFieldRef:
                                    description: 'Selects a resource of the container:
                                      only resources limits and requests (limits.cpu,
                                      limits.memory, requests.cpu and requests.memory)
                                      are currently supported.'
                                    properties:
                                      containerName:
                                        description: 'Container name: required for
                                          volumes, optional for env vars'
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        description: Specifies the output format of
                                          the exposed resources, defaults to "1"
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        description: 'Required: resource to select'
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                required:
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        emptyDir:
                          description: emptyDir represents a temporary directory that
                            shares a pod's lifetime.
                          properties:
                            medium:
                              description: medium represents what type of storage
                                medium should back this directory.
                              type: string
                            sizeLimit:
                              anyOf:
                              - type: integer
                              - type: string
                              description: sizeLimit is the total amount of local
                                storage required for this EmptyDir volume.
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          description: ephemeral represents a volume that is handled
                            by a cluster storage driver.
                          properties:
                            volumeClaimTemplate:
                              description: Will be used to create a stand-alone PVC
                                to provision the volume.
                              properties:
                                metadata:
                                  description: May contain labels and annotations
                                    that will be copied into the PVC when creating
                                    it.
                                  type: object
                                spec:
                                  description: The specification for the PersistentVolumeClaim.
                                  properties:
                                    accessModes:
                                      description: accessModes contains the desired
                                        access modes the volume should have.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    dataSource:
                                      description: 'dataSource field can be used to
                                        specify either: * An existing VolumeSnapshot
                                        object (snapshot.storage.k8s.io/VolumeSnapshot)
                                        * An existing PVC (PersistentVolumeClaim)
                                        If the provisioner or an external controller
                                        can support the specified data source, it
                                        will create a new volume based on the contents
                                        of the specified data source.'
                                      properties:
                                        apiGroup:
                                          description: APIGroup is the group for the
                                            resource being referenced.
                                          type: string
                                        kind:
                                          description: Kind is the type of resource
                                            being referenced
                                          type: string
                                        name:
                                          description: Name is the name of resource
                                            being referenced
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    dataSourceRef:
                                      description: dataSourceRef specifies the object
                                        from which to populate the volume with data,
                                        if a non-empty volume is desired.
                                      properties:
                                        apiGroup:
                                          description: APIGroup is the group for the
                                            resource being referenced.
                                          type: string
                                        kind:
                                          description: Kind is the type of resource
                                            being referenced
                                          type: string
                                        name:
                                          description: Name is the name of resource
                                            being referenced
                                          type: string
                                        namespace:
                                          description: Namespace is the namespace
                                            of resource being referenced Note that
                                            when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant
                                            object is required in the referent namespace
                                            to allow that namespace's owner to accept
                                            the reference.
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      description: resources represents the minimum
                                        resources the volume should have.
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                            x-kubernetes-int-or-string: true
                                          description: Limits describes the maximum
                                            amount of compute resources allowed.
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                            x-kubernetes-int-or-string: true
                                          description: Requests describes the minimum
                                            amount of compute resources required.
                                          type: object
                                      type: object
                                    selector:
                                      description: selector is a label query over
                                        volumes to consider for binding.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a
                                                  key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of
                                                  string values.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: matchLabels is a map of {key,value}
                                            pairs.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    storageClassName:
                                      description: storageClassName is the name of
                                        the StorageClass required by the claim.
                                      type: string
                                    volumeAttributesClassName:
                                      description: volumeAttributesClassName may be
                                        used to set the VolumeAttributesClass used
                                        by this claim.
                                      type: string
                                    volumeMode:
                                      description: volumeMode defines what type of
                                        volume is required by the claim.
                                      type: string
                                    volumeName:
                                      description: volumeName is the binding reference
                                        to the PersistentVolume backing this claim.
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          description: fc represents a Fibre Channel resource that
                            is attached to a kubelet's host machine and then exposed
                            to the pod.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            lun:
                              description: 'lun is Optional: FC target lun number'
                              format: int32
                              type: integer
                            readOnly:
                              description: 'readOnly is Optional: Defaults to false
                                (read/write).'
                              type: boolean
                            targetWWNs:
                              description: 'targetWWNs is Optional: FC target worldwide
                                names (WWNs)'
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            wwids:
                              description: 'wwids Optional: FC volume world wide identifiers
                                (wwids) Either wwids or combination of targetWWNs
                                and lun must be set, but not both simultaneously.'
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        flexVolume:
                          description: flexVolume represents a generic volume resource
                            that is provisioned/attached using an exec based plugin.
                          properties:
                            driver:
                              description: driver is the name of the driver to use
                                for this volume.
                              type: string
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              description: 'options is Optional: this field holds
                                extra command options if any.'
                              type: object
                            readOnly:
                              description: 'readOnly is Optional: defaults to false
                                (read/write).'
                              type: boolean
                            secretRef:
                              description: 'secretRef is Optional: secretRef is reference
                                to the secret object containing sensitive information
                                to pass to the plugin scripts.'
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - driver
                          type: object
                        flocker:
                          description: flocker represents a Flocker volume attached
                            to a kubelet's host machine.
                          properties:
                            datasetName:
                              description: datasetName is Name of the dataset stored
                                as metadata -> name on the dataset for Flocker should
                                be considered as deprecated
                              type: string
                            datasetUUID:
                              description: datasetUUID is the UUID of the dataset.
                              type: string
                          type: object
                        gcePersistentDisk:
                          description: gcePersistentDisk represents a GCE Disk resource
                            that is attached to a kubelet's host machine and then
                            exposed to the pod.
                          properties:
                            fsType:
                              description: fsType is filesystem type of the volume
                                that you want to mount.
                              type: string
                            partition:
                              description: partition is the partition in the volume
                                that you want to mount.
                              format: int32
                              type: integer
                            pdName:
                              description: pdName is unique name of the PD resource
                                in GCE.
                              type: string
                            readOnly:
                              description: readOnly here will force the ReadOnly setting
                                in VolumeMounts.
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          description: gitRepo represents a git repository at a particular
                            revision.
                          properties:
                            directory:
                              description: directory is the target directory name.
                              type: string
                            repository:
                              description: repository is the URL
                              type: string
                            revision:
                              description: revision is the commit hash for the specified
                                revision.
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          description: glusterfs represents a Glusterfs mount on the
                            host that shares a pod's lifetime.
                          properties:
                            endpoints:
                              description: endpoints is the endpoint name that details
                                Glusterfs topology.
                              type: string
                            path:
                              description: path is the Glusterfs volume path.
                              type: string
                            readOnly:
                              description: readOnly here will force the Glusterfs
                                volume to be mounted with read-only permissions.
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          description: hostPath represents a pre-existing file or
                            directory on the host machine that is directly exposed
                            to the container.
                          properties:
                            path:
                              description: path of the directory on the host.
                              type: string
                            type:
                              description: type for HostPath Volume Defaults to ""
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          description: image represents an OCI object (a container
                            image or artifact) pulled and mounted on the kubelet's
                            host machine.
                          properties:
                            pullPolicy:
                              description: Policy for pulling OCI objects.
                              type: string
                            reference:
                              description: 'Required: Image or artifact reference
                                to be used.'
                              type: string
                          type: object
                        iscsi:
                          description: iscsi represents an ISCSI Disk resource that
                            is attached to a kubelet's host machine and then exposed
                            to the pod.
                          properties:
                            chapAuthDiscovery:
                              description: chapAuthDiscovery defines whether support
                                iSCSI Discovery CHAP authentication
                              type: boolean
                            chapAuthSession:
                              description: chapAuthSession defines whether support
                                iSCSI Session CHAP authentication
                              type: boolean
                            fsType:
                              description: fsType is the filesystem type of the volume
                                that you want to mount.
                              type: string
                            initiatorName:
                              description: initiatorName is the custom iSCSI Initiator
                                Name.
                              type: string
                            iqn:
                              description: iqn is the target iSCSI Qualified Name.
                              type: string
                            iscsiInterface:
                              default: default
                              description: iscsiInterface is the interface Name that
                                uses an iSCSI transport.
                              type: string
                            lun:
                              description: lun represents iSCSI Target Lun number.
                              format: int32
                              type: integer
                            portals:
                              description: portals is the iSCSI Target Portal List.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            readOnly:
                              description: readOnly here will force the ReadOnly setting
                                in VolumeMounts.
                              type: boolean
                            secretRef:
                              description: secretRef is the CHAP Secret for iSCSI
                                target and initiator authentication
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            targetPortal:
                              description: targetPortal is iSCSI Target Portal.
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                        name:
                          description: name of the volume.
                          type: string
                        nfs:
                          description: nfs represents an NFS mount on the host that
                            shares a pod's lifetime
                          properties:
                            path:
                              description: path that is exported by the NFS server.
                              type: string
                            readOnly:
                              description: readOnly here will force the NFS export
                                to be mounted with read-only permissions.
                              type: boolean
                            server:
                              description: server is the hostname or IP address of
                                the NFS server.
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          description: persistentVolumeClaimVolumeSource represents
                            a reference to a PersistentVolumeClaim in the same namespace.
                          properties:
                            claimName:
                              description: claimName is the name of a PersistentVolumeClaim
                                in the same namespace as the pod using this volume.
                              type: string
                            readOnly:
                              description: readOnly Will force the ReadOnly setting
                                in VolumeMounts.
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          description: photonPersistentDisk represents a PhotonController
                            persistent disk attached and mounted on kubelets host
                            machine.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            pdID:
                              description: pdID is the ID that identifies Photon Controller
                                persistent disk
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          description: portworxVolume represents a portworx volume
                            attached and mounted on kubelets host machine.
                          properties:
                            fsType:
                              description: fSType represents the filesystem type to
                                mount Must be a filesystem type supported by the host
                                operating system.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            volumeID:
                              description: volumeID uniquely identifies a Portworx
                                volume
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          description: projected items for all in one resources secrets,
                            configmaps, and downward API
                          properties:
                            defaultMode:
                              description: defaultMode are the mode bits used to set
                                permissions on created files by default.
                              format: int32
                              type: integer
                            sources:
                              description: sources is the list of volume projections.
                              items:
                                description: |-
                                  Projection that may be projected along with other supported volume types.
                                  Exactly one of these fields must be set.
                                properties:
                                  clusterTrustBundle:
                                    description: ClusterTrustBundle allows a pod to
                                      access the `.spec.trustBundle` field of ClusterTrustBundle
                                      objects in an auto-updating file.
                                    properties:
                                      labelSelector:
                                        description: Select all ClusterTrustBundles
                                          that match this label selector.
                                        properties:
                                          matchExpressions:
                                            description: matchExpressions is a list
                                              of label selector requirements.
                                            items:
                                              description: |-
                                                A label selector requirement is a selector that contains values, a key, and an operator that
                                                relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key
                                                    that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: operator represents
                                                    a key's relationship to a set
                                                    of values.
                                                  type: string
                                                values:
                                                  description: values is an array
                                                    of string values.
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: matchLabels is a map of {key,value}
                                              pairs.
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      name:
                                        description: Select a single ClusterTrustBundle
                                          by object name.
                                        type: string
                                      optional:
                                        description: If true, don't block pod startup
                                          if the referenced ClusterTrustBundle(s)
                                          aren't available.
                                        type: boolean
                                      path:
                                        description: Relative path from the volume
                                          root to write the bundle.
                                        type: string
                                      signerName:
                                        description: Select all ClusterTrustBundles
                                          that match this signer name.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    description: configMap information about the configMap
                                      data to project
                                    properties:
                                      items:
                                        description: items if unspecified, each key-value
                                          pair in the Data field of the referenced
                                          ConfigMap will be projected into the volume
                                          as a file whose name is the key and content
                                          is the value.
                                        items:
                                          description: Maps a string key to a path
                                            within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: 'mode is Optional: mode
                                                bits used to set permissions on this
                                                file.'
                                              format: int32
                                              type: integer
                                            path:
                                              description: path is the relative path
                                                of the file to map the key to.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        description: Name of the referent.
                                        type: string
                                      optional:
                                        description: optional specify whether the
                                          ConfigMap or its keys must be defined
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  downwardAPI:
                                    description: downwardAPI information about the
                                      downwardAPI data to project
                                    properties:
                                      items:
                                        description: Items is a list of DownwardAPIVolume
                                          file
                                        items:
                                          description: DownwardAPIVolumeFile represents
                                            information to create the file containing
                                            the pod field
                                          properties:
                                            fieldRef:
                                              description: 'Required: Selects a field
                                                of the pod: only annotations, labels,
                                                name, namespace and uid are supported.'
                                              properties:
                                                apiVersion:
                                                  description: Version of the schema
                                                    the FieldPath is written in terms
                                                    of, defaults to "v1".
                                                  type: string
                                                fieldPath:
                                                  description: Path of the field to
                                                    select in the specified API version.
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            mode:
                                              description: 'Optional: mode bits used
                                                to set permissions on this file, must
                                                be an octal value between 0000 and
                                                0777 or a decimal value between 0
                                                and 511.'
                                              format: int32
                                              type: integer
                                            path:
                                              description: 'Required: Path is the
                                                relative path name of the file to
                                                be created.'
                                              type: string
                                            resourceFieldRef:
                                              description: 'Selects a resource of
                                                the container: only resources limits
                                                and requests (limits.cpu, limits.memory,
                                                requests.cpu and requests.memory)
                                                are currently supported.'
                                              properties:
                                                containerName:
                                                  description: 'Container name: required
                                                    for volumes, optional for env
                                                    vars'
                                                  type: string
                                                divisor:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  description: Specifies the output
                                                    format of the exposed resources,
                                                    defaults to "1"
                                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  description: 'Required: resource
                                                    to select'
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                              x-kubernetes-map-type: atomic
                                          required:
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podCertificate:
                                    description: Projects an auto-rotating credential
                                      bundle (private key and certificate chain) that
                                      the pod can use either as a TLS client or server.
                                    properties:
                                      certificateChainPath:
                                        description: Write the certificate chain at
                                          this path in the projected volume.
                                        type: string
                                      credentialBundlePath:
                                        description: Write the credential bundle at
                                          this path in the projected volume.
                                        type: string
                                      keyPath:
                                        description: Write the key at this path in
                                          the projected volume.
                                        type: string
                                      keyType:
                                        description: The type of keypair Kubelet will
                                          generate for the pod.
                                        type: string
                                      maxExpirationSeconds:
                                        description: maxExpirationSeconds is the maximum
                                          lifetime permitted for the certificate.
                                        format: int32
                                        type: integer
                                      signerName:
                                        description: Kubelet's generated CSRs will
                                          be addressed to this signer.
                                        type: string
                                      userAnnotations:
                                        additionalProperties:
                                          type: string
                                        description: userAnnotations allow pod authors
                                          to pass additional information to the signer
                                          implementation.
                                        type: object
                                    required:
                                    - keyType
                                    - signerName
                                    type: object
                                  secret:
                                    description: secret information about the secret
                                      data to project
                                    properties:
                                      items:
                                        description: items if unspecified, each key-value
                                          pair in the Data field of the referenced
                                          Secret will be projected into the volume
                                          as a file whose name is the key and content
                                          is the value.
                                        items:
                                          description: Maps a string key to a path
                                            within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: 'mode is Optional: mode
                                                bits used to set permissions on this
                                                file.'
                                              format: int32
                                              type: integer
                                            path:
                                              description: path is the relative path
                                                of the file to map the key to.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        description: Name of the referent.
                                        type: string
                                      optional:
                                        description: optional field specify whether
                                          the Secret or its key must be defined
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  serviceAccountToken:
                                    description: serviceAccountToken is information
                                      about the serviceAccountToken data to project
                                    properties:
                                      audience:
                                        description: audience is the intended audience
                                          of the token.
                                        type: string
                                      expirationSeconds:
                                        description: expirationSeconds is the requested
                                          duration of validity of the service account
                                          token.
                                        format: int64
                                        type: integer
                                      path:
                                        description: path is the path relative to
                                          the mount point of the file to project the
                                          token into.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        quobyte:
                          description: quobyte represents a Quobyte mount on the host
                            that shares a pod's lifetime.
                          properties:
                            group:
                              description: group to map volume access to Default is
                                no group
                              type: string
                            readOnly:
                              description: readOnly here will force the Quobyte volume
                                to be mounted with read-only permissions.
                              type: boolean
                            registry:
                              description: registry represents a single or multiple
                                Quobyte Registry services specified as a string as
                                host:port pair (multiple entries are separated with
                                commas) which acts as the central registry for volumes
                              type: string
                            tenant:
                              description: tenant owning the given Quobyte volume
                                in the Backend Used with dynamically provisioned Quobyte
                                volumes, value is set by the plugin
                              type: string
                            user:
                              description: user to map volume access to Defaults to
                                serivceaccount user
                              type: string
                            volume:
                              description: volume is a string that references an already
                                created Quobyte volume by name.
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          description: rbd represents a Rados Block Device mount on
                            the host that shares a pod's lifetime.
                          properties:
                            fsType:
                              description: fsType is the filesystem type of the volume
                                that you want to mount.
                              type: string
                            image:
                              description: image is the rados image name.
                              type: string
                            keyring:
                              default: /etc/ceph/keyring
                              description: keyring is the path to key ring for RBDUser.
                              type: string
                            monitors:
                              description: monitors is a collection of Ceph monitors.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            pool:
                              default: rbd
                              description: pool is the rados pool name.
                              type: string
                            readOnly:
                              description: readOnly here will force the ReadOnly setting
                                in VolumeMounts.
                              type: boolean
                            secretRef:
                              description: secretRef is name of the authentication
                                secret for RBDUser.
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              default: admin
                              description: user is the rados user name.
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          description: scaleIO represents a ScaleIO persistent volume
                            attached and mounted on Kubernetes nodes.
                          properties:
                            fsType:
                              default: xfs
                              description: fsType is the filesystem type to mount.
                              type: string
                            gateway:
                              description: gateway is the host address of the ScaleIO
                                API Gateway.
                              type: string
                            protectionDomain:
                              description: protectionDomain is the name of the ScaleIO
                                Protection Domain for the configured storage.
                              type: string
                            readOnly:
                              description: readOnly Defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: secretRef references to the secret for
                                ScaleIO user and other sensitive information.
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            sslEnabled:
                              description: sslEnabled Flag enable/disable SSL communication
                                with Gateway, default false
                              type: boolean
                            storageMode:
                              default: ThinProvisioned
                              description: storageMode indicates whether the storage
                                for a volume should be ThickProvisioned or ThinProvisioned.
                              type: string
                            storagePool:
                              description: storagePool is the ScaleIO Storage Pool
                                associated with the protection domain.
                              type: string
                            system:
                              description: system is the name of the storage system
                                as configured in ScaleIO.
                              type: string
                            volumeName:
                              description: volumeName is the name of a volume already
                                created in the ScaleIO system that is associated with
                                this volume source.
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                        secret:
                          description: secret represents a secret that should populate
                            this volume.
                          properties:
                            defaultMode:
                              description: 'defaultMode is Optional: mode bits used
                                to set permissions on created files by default.'
                              format: int32
                              type: integer
                            items:
                              description: items If unspecified, each key-value pair
                                in the Data field of the referenced Secret will be
                                projected into the volume as a file whose name is
                                the key and content is the value.
                              items:
                                description: Maps a string key to a path within a
                                  volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: 'mode is Optional: mode bits used
                                      to set permissions on this file.'
                                    format: int32
                                    type: integer
                                  path:
                                    description: path is the relative path of the
                                      file to map the key to.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            optional:
                              description: optional field specify whether the Secret
                                or its keys must be defined
                              type: boolean
                            secretName:
                              description: secretName is the name of the secret in
                                the pod's namespace to use.
                              type: string
                          type: object
                        storageos:
                          description: storageOS represents a StorageOS volume attached
                            and mounted on Kubernetes nodes.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: secretRef specifies the secret to use for
                                obtaining the StorageOS API credentials.
                              properties:
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeName:
                              description: volumeName is the human-readable name of
                                the StorageOS volume.
                              type: string
                            volumeNamespace:
                              description: volumeNamespace specifies the scope of
                                the volume within StorageOS.
                              type: string
                          type: object
                        vsphereVolume:
                          description: vsphereVolume represents a vSphere volume attached
                            and mounted on kubelets host machine.
                          properties:
                            fsType:
                              description: fsType is filesystem type to mount.
                              type: string
                            storagePolicyID:
                              description: storagePolicyID is the storage Policy Based
                                Management (SPBM) profile ID associated with the StoragePolicyName.
                              type: string
                            storagePolicyName:
                              description: storagePolicyName is the storage Policy
                                Based Management (SPBM) profile name.
                              type: string
                            volumePath:
                              description: volumePath is the path that identifies
                                vSphere volume vmdk
                              type: string
                          required:
                          - volumePath
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  osNativeRepo:
                    description: 'Ignored, with a warning: RHCOS extensions come with
                      the OS image.'
                    type: string
                  payloadImage:
                    description: |-
                      The payload: the image that holds the runtime, such as a release of kata-deploy. Give a digest, so
                      that every node gets the same files and digest mirrors apply.
                    maxLength: 512
                    pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must name an image, such as quay.io/kata-containers/kata-deploy:4.1.0
                      rule: self != ''
                  postUninstall:
                    description: A hook that runs on each node after the uninstall.
                    properties:
                      cmd:
                        description: The hook's command. The default is the reqs-payload
                          script.
                        items:
                          type: string
                        type: array
                      environmentVariables:
                        description: Environment variables for this hook. They override
                          config.environmentVariables.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: Name of the environment variable.
                              type: string
                            value:
                              description: Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables
                                in the container and any service environment variables.
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: The key to select.
                                      type: string
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: 'Selects a field of the pod: supports
                                    metadata.name, metadata.namespace, `metadata.labels[''<KEY>'']`,
                                    `metadata.annotations[''<KEY>'']`, spec.nodeName,
                                    spec.serviceAccountName, status.hostIP, status.podIP,
                                    status.podIPs.'
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: FileKeyRef selects a key of the env
                                    file.
                                  properties:
                                    key:
                                      description: The key within the env file.
                                      type: string
                                    optional:
                                      default: false
                                      description: Specify whether the file or its
                                        key must be defined.
                                      type: boolean
                                    path:
                                      description: The path within the volume from
                                        which to select the file.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: 'Selects a resource of the container:
                                    only resources limits and requests (limits.cpu,
                                    limits.memory, limits.ephemeral-storage, requests.cpu,
                                    requests.memory and requests.ephemeral-storage)
                                    are currently supported.'
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.
                                      type: string
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 256
                        type: array
                      image:
                        description: |-
                          The hook's image. Without one, the hook does not run. For the stock reqs-payload image, the
                          operator's own installer does the hook's work.
                        maxLength: 512
                        pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                        type: string
                      volumeMounts:
                        description: Where the hook's pods mount the volumes.
                        items:
                          description: VolumeMount describes a mounting of a Volume
                            within a container.
                          properties:
                            mountPath:
                              description: Path within the container at which the
                                volume should be mounted.
                              type: string
                            mountPropagation:
                              description: mountPropagation determines how mounts
                                are propagated from the host to container and the
                                other way around.
                              type: string
                            name:
                              description: This must match the Name of a Volume.
                              type: string
                            readOnly:
                              description: Mounted read-only if true, read-write otherwise
                                (false or unspecified).
                              type: boolean
                            recursiveReadOnly:
                              description: RecursiveReadOnly specifies whether read-only
                                mounts should be handled recursively.
                              type: string
                            subPath:
                              description: Path within the volume from which the container's
                                volume should be mounted.
                              type: string
                            subPathExpr:
                              description: Expanded path within the volume from which
                                the container's volume should be mounted.
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        type: array
                      volumes:
                        description: Volumes for the hook's pods.
                        items:
                          description: Volume represents a named volume in a pod that
                            may be accessed by any container in the pod.
                          properties:
                            awsElasticBlockStore:
                              description: awsElasticBlockStore represents an AWS
                                Disk resource that is attached to a kubelet's host
                                machine and then exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                partition:
                                  description: partition is the partition in the volume
                                    that you want to mount.
                                  format: int32
                                  type: integer
                                readOnly:
                                  description: readOnly value true will force the
                                    readOnly setting in VolumeMounts.
                                  type: boolean
                                volumeID:
                                  description: volumeID is unique ID of the persistent
                                    disk resource in AWS (Amazon EBS volume).
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              description: azureDisk represents an Azure Data Disk
                                mount on the host and bind mount to the pod.
                              properties:
                                cachingMode:
                                  description: 'cachingMode is the Host Caching mode:
                                    None, Read Only, Read Write.'
                                  type: string
                                diskName:
                                  description: diskName is the Name of the data disk
                                    in the blob storage
                                  type: string
                                diskURI:
                                  description: diskURI is the URI of data disk in
                                    the blob storage
                                  type: string
                                fsType:
                                  default: ext4
                                  description: fsType is Filesystem type to mount.
                                  type: string
                                kind:
                                  description: 'kind expected values are Shared: multiple
                                    blob disks per storage account Dedicated: single
                                    blob disk per storage account Managed: azure managed
                                    data disk (only in managed availability set).'
                                  type: string
                                readOnly:
                                  default: false
                                  description: readOnly Defaults to false (read/write).
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              description: azureFile represents an Azure File Service
                                mount on the host and bind mount to the pod.
                              properties:
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretName:
                                  description: secretName is the name of secret that
                                    contains Azure Storage Account Name and Key
                                  type: string
                                shareName:
                                  description: shareName is the azure share Name
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              description: cephFS represents a Ceph FS mount on the
                                host that shares a pod's lifetime.
                              properties:
                                monitors:
                                  description: 'monitors is Required: Monitors is
                                    a collection of Ceph monitors'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  description: 'path is Optional: Used as the mounted
                                    root, rather than the full Ceph tree, default
                                    is /'
                                  type: string
                                readOnly:
                                  description: 'readOnly is Optional: Defaults to
                                    false (read/write).'
                                  type: boolean
                                secretFile:
                                  description: 'secretFile is Optional: SecretFile
                                    is the path to key ring for User, default is /etc/ceph/user.secret'
                                  type: string
                                secretRef:
                                  description: 'secretRef is Optional: SecretRef is
                                    reference to the authentication secret for User,
                                    default is empty.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  description: 'user is optional: User is the rados
                                    user name, default is admin'
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              description: cinder represents a cinder volume attached
                                and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: 'secretRef is optional: points to a
                                    secret object containing parameters used to connect
                                    to OpenStack.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  description: volumeID used to identify the volume
                                    in cinder.
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              description: configMap represents a configMap that should
                                populate this volume
                              properties:
                                defaultMode:
                                  description: 'defaultMode is optional: mode bits
                                    used to set permissions on created files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: items if unspecified, each key-value
                                    pair in the Data field of the referenced ConfigMap
                                    will be projected into the volume as a file whose
                                    name is the key and content is the value.
                                  items:
                                    description: Maps a string key to a path within
                                      a volume.
                                    properties:
                                      key:
                                        description: key is the key to project.
                                        type: string
                                      mode:
                                        description: 'mode is Optional: mode bits
                                          used to set permissions on this file.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: path is the relative path of
                                          the file to map the key to.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: optional specify whether the ConfigMap
                                    or its keys must be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              description: csi (Container Storage Interface) represents
                                ephemeral storage that is handled by certain external
                                CSI drivers.
                              properties:
                                driver:
                                  description: driver is the name of the CSI driver
                                    that handles this volume.
                                  type: string
                                fsType:
                                  description: fsType to mount.
                                  type: string
                                nodePublishSecretRef:
                                  description: nodePublishSecretRef is a reference
                                    to the secret object containing sensitive information
                                    to pass to the CSI driver to complete the CSI
                                    NodePublishVolume and NodeUnpublishVolume calls.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  description: readOnly specifies a read-only configuration
                                    for the volume.
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  description: volumeAttributes stores driver-specific
                                    properties that are passed to the CSI driver.
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              description: downwardAPI represents downward API about
                                the pod that should populate this volume
                              properties:
                                defaultMode:
                                  description: 'Optional: mode bits to use on created
                                    files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: Items is a list of downward API volume
                                    file
                                  items:
                                    description: DownwardAPIVolumeFile represents
                                      information to create the file containing the
                                      pod field
                                    properties:
                                      fieldRef:
                                        description: 'Required: Selects a field of
                                          the pod: only annotations, labels, name,
                                          namespace and uid are supported.'
                                        properties:
                                          apiVersion:
                                            description: Version of the schema the
                                              FieldPath is written in terms of, defaults
                                              to "v1".
                                            type: string
                                          fieldPath:
                                            description: Path of the field to select
                                              in the specified API version.
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        description: 'Optional: mode bits used to
                                          set permissions on this file, must be an
                                          octal value between 0000 and 0777 or a decimal
                                          value between 0 and 511.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: 'Required: Path is the relative
                                          path name of the file to be created.'
                                        type: string
                                      resourceFieldRef:
                                        description: 'Selects a resource of the container:
                                          only resources limits and requests (limits.cpu,
                                          limits.memory, requests.cpu and requests.memory)
                                          are currently supported.'
                                        properties:
                                          containerName:
                                            description: 'Container name: required
                                              for volumes, optional for env vars'
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            description: Specifies the output format
                                              of the exposed resources, defaults to
                                              "1"
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            description: 'Required: resource to select'
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              description: emptyDir represents a temporary directory
                                that shares a pod's lifetime.
                              properties:
                                medium:
                                  description: medium represents what type of storage
                                    medium should back this directory.
                                  type: string
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: sizeLimit is the total amount of local
                                    storage required for this EmptyDir volume.
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              description: ephemeral represents a volume that is handled
                                by a cluster storage driver.
                              properties:
                                volumeClaimTemplate:
                                  description: Will be used to create a stand-alone
                                    PVC to provision the volume.
                                  properties:
                                    metadata:
                                      description: May contain labels and annotations
                                        that will be copied into the PVC when creating
                                        it.
                                      type: object
                                    spec:
                                      description: The specification for the PersistentVolumeClaim.
                                      properties:
                                        accessModes:
                                          description: accessModes contains the desired
                                            access modes the volume should have.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          description: 'dataSource field can be used
                                            to specify either: * An existing VolumeSnapshot
                                            object (snapshot.storage.k8s.io/VolumeSnapshot)
                                            * An existing PVC (PersistentVolumeClaim)
                                            If the provisioner or an external controller
                                            can support the specified data source,
                                            it will create a new volume based on the
                                            contents of the specified data source.'
                                          properties:
                                            apiGroup:
                                              description: APIGroup is the group for
                                                the resource being referenced.
                                              type: string
                                            kind:
                                              description: Kind is the type of resource
                                                being referenced
                                              type: string
                                            name:
                                              description: Name is the name of resource
                                                being referenced
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          description: dataSourceRef specifies the
                                            object from which to populate the volume
                                            with data, if a non-empty volume is desired.
                                          properties:
                                            apiGroup:
                                              description: APIGroup is the group for
                                                the resource being referenced.
                                              type: string
                                            kind:
                                              description: Kind is the type of resource
                                                being referenced
                                              type: string
                                            name:
                                              description: Name is the name of resource
                                                being referenced
                                              type: string
                                            namespace:
                                              description: Namespace is the namespace
                                                of resource being referenced Note
                                                that when a namespace is specified,
                                                a gateway.networking.k8s.io/ReferenceGrant
                                                object is required in the referent
                                                namespace to allow that namespace's
                                                owner to accept the reference.
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          description: resources represents the minimum
                                            resources the volume should have.
                                          properties:
                                            limits:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                x-kubernetes-int-or-string: true
                                              description: Limits describes the maximum
                                                amount of compute resources allowed.
                                              type: object
                                            requests:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                x-kubernetes-int-or-string: true
                                              description: Requests describes the
                                                minimum amount of compute resources
                                                required.
                                              type: object
                                          type: object
                                        selector:
                                          description: selector is a label query over
                                            volumes to consider for binding.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
                                                      to.
                                                    type: string
                                                  operator:
                                                    description: operator represents
                                                      a key's relationship to a set
                                                      of values.
                                                    type: string
                                                  values:
                                                    description: values is an array
                                                      of string values.
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              description: matchLabels is a map of
                                                {key,value} pairs.
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        storageClassName:
                                          description: storageClassName is the name
                                            of the StorageClass required by the claim.
                                          type: string
                                        volumeAttributesClassName:
                                          description: volumeAttributesClassName may
                                            be used to set the VolumeAttributesClass
                                            used by this claim.
                                          type: string
                                        volumeMode:
                                          description: volumeMode defines what type
                                            of volume is required by the claim.
                                          type: string
                                        volumeName:
                                          description: volumeName is the binding reference
                                            to the PersistentVolume backing this claim.
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              description: fc represents a Fibre Channel resource
                                that is attached to a kubelet's host machine and then
                                exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                lun:
                                  description: 'lun is Optional: FC target lun number'
                                  format: int32
                                  type: integer
                                readOnly:
                                  description: 'readOnly is Optional: Defaults to
                                    false (read/write).'
                                  type: boolean
                                targetWWNs:
                                  description: 'targetWWNs is Optional: FC target
                                    worldwide names (WWNs)'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  description: 'wwids Optional: FC volume world wide
                                    identifiers (wwids) Either wwids or combination
                                    of targetWWNs and lun must be set, but not both
                                    simultaneously.'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              description: flexVolume represents a generic volume
                                resource that is provisioned/attached using an exec
                                based plugin.
                              properties:
                                driver:
                                  description: driver is the name of the driver to
                                    use for this volume.
                                  type: string
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  description: 'options is Optional: this field holds
                                    extra command options if any.'
                                  type: object
                                readOnly:
                                  description: 'readOnly is Optional: defaults to
                                    false (read/write).'
                                  type: boolean
                                secretRef:
                                  description: 'secretRef is Optional: secretRef is
                                    reference to the secret object containing sensitive
                                    information to pass to the plugin scripts.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              description: flocker represents a Flocker volume attached
                                to a kubelet's host machine.
                              properties:
                                datasetName:
                                  description: datasetName is Name of the dataset
                                    stored as metadata -> name on the dataset for
                                    Flocker should be considered as deprecated
                                  type: string
                                datasetUUID:
                                  description: datasetUUID is the UUID of the dataset.
                                  type: string
                              type: object
                            gcePersistentDisk:
                              description: gcePersistentDisk represents a GCE Disk
                                resource that is attached to a kubelet's host machine
                                and then exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is filesystem type of the volume
                                    that you want to mount.
                                  type: string
                                partition:
                                  description: partition is the partition in the volume
                                    that you want to mount.
                                  format: int32
                                  type: integer
                                pdName:
                                  description: pdName is unique name of the PD resource
                                    in GCE.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              description: gitRepo represents a git repository at
                                a particular revision.
                              properties:
                                directory:
                                  description: directory is the target directory name.
                                  type: string
                                repository:
                                  description: repository is the URL
                                  type: string
                                revision:
                                  description: revision is the commit hash for the
                                    specified revision.
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              description: glusterfs represents a Glusterfs mount
                                on the host that shares a pod's lifetime.
                              properties:
                                endpoints:
                                  description: endpoints is the endpoint name that
                                    details Glusterfs topology.
                                  type: string
                                path:
                                  description: path is the Glusterfs volume path.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the Glusterfs
                                    volume to be mounted with read-only permissions.
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              description: hostPath represents a pre-existing file
                                or directory on the host machine that is directly
                                exposed to the container.
                              properties:
                                path:
                                  description: path of the directory on the host.
                                  type: string
                                type:
                                  description: type for HostPath Volume Defaults to
                                    ""
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              description: image represents an OCI object (a container
                                image or artifact) pulled and mounted on the kubelet's
                                host machine.
                              properties:
                                pullPolicy:
                                  description: Policy for pulling OCI objects.
                                  type: string
                                reference:
                                  description: 'Required: Image or artifact reference
                                    to be used.'
                                  type: string
                              type: object
                            iscsi:
                              description: iscsi represents an ISCSI Disk resource
                                that is attached to a kubelet's host machine and then
                                exposed to the pod.
                              properties:
                                chapAuthDiscovery:
                                  description: chapAuthDiscovery defines whether support
                                    iSCSI Discovery CHAP authentication
                                  type: boolean
                                chapAuthSession:
                                  description: chapAuthSession defines whether support
                                    iSCSI Session CHAP authentication
                                  type: boolean
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                initiatorName:
                                  description: initiatorName is the custom iSCSI Initiator
                                    Name.
                                  type: string
                                iqn:
                                  description: iqn is the target iSCSI Qualified Name.
                                  type: string
                                iscsiInterface:
                                  default: default
                                  description: iscsiInterface is the interface Name
                                    that uses an iSCSI transport.
                                  type: string
                                lun:
                                  description: lun represents iSCSI Target Lun number.
                                  format: int32
                                  type: integer
                                portals:
                                  description: portals is the iSCSI Target Portal
                                    List.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                                secretRef:
                                  description: secretRef is the CHAP Secret for iSCSI
                                    target and initiator authentication
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  description: targetPortal is iSCSI Target Portal.
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              description: name of the volume.
                              type: string
                            nfs:
                              description: nfs represents an NFS mount on the host
                                that shares a pod's lifetime
                              properties:
                                path:
                                  description: path that is exported by the NFS server.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the NFS export
                                    to be mounted with read-only permissions.
                                  type: boolean
                                server:
                                  description: server is the hostname or IP address
                                    of the NFS server.
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              description: persistentVolumeClaimVolumeSource represents
                                a reference to a PersistentVolumeClaim in the same
                                namespace.
                              properties:
                                claimName:
                                  description: claimName is the name of a PersistentVolumeClaim
                                    in the same namespace as the pod using this volume.
                                  type: string
                                readOnly:
                                  description: readOnly Will force the ReadOnly setting
                                    in VolumeMounts.
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              description: photonPersistentDisk represents a PhotonController
                                persistent disk attached and mounted on kubelets host
                                machine.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                pdID:
                                  description: pdID is the ID that identifies Photon
                                    Controller persistent disk
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              description: portworxVolume represents a portworx volume
                                attached and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fSType represents the filesystem type
                                    to mount Must be a filesystem type supported by
                                    the host operating system.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                volumeID:
                                  description: volumeID uniquely identifies a Portworx
                                    volume
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              description: projected items for all in one resources
                                secrets, configmaps, and downward API
                              properties:
                                defaultMode:
                                  description: defaultMode are the mode bits used
                                    to set permissions on created files by default.
                                  format: int32
                                  type: integer
                                sources:
                                  description: sources is the list of volume projections.
                                  items:
                                    description: |-
                                      Projection that may be projected along with other supported volume types.
                                      Exactly one of these fields must be set.
                                    properties:
                                      clusterTrustBundle:
                                        description: ClusterTrustBundle allows a pod
                                          to access the `.spec.trustBundle` field
                                          of ClusterTrustBundle objects in an auto-updating
                                          file.
                                        properties:
                                          labelSelector:
                                            description: Select all ClusterTrustBundles
                                              that match this label selector.
                                            properties:
                                              matchExpressions:
                                                description: matchExpressions is a
                                                  list of label selector requirements.
                                                items:
                                                  description: |-
                                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                                    relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label
                                                        key that the selector applies
                                                        to.
                                                      type: string
                                                    operator:
                                                      description: operator represents
                                                        a key's relationship to a
                                                        set of values.
                                                      type: string
                                                    values:
                                                      description: values is an array
                                                        of string values.
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: matchLabels is a map
                                                  of {key,value} pairs.
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          name:
                                            description: Select a single ClusterTrustBundle
                                              by object name.
                                            type: string
                                          optional:
                                            description: If true, don't block pod
                                              startup if the referenced ClusterTrustBundle(s)
                                              aren't available.
                                            type: boolean
                                          path:
                                            description: Relative path from the volume
                                              root to write the bundle.
                                            type: string
                                          signerName:
                                            description: Select all ClusterTrustBundles
                                              that match this signer name.
                                            type: string
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        description: configMap information about the
                                          configMap data to project
                                        properties:
                                          items:
                                            description: items if unspecified, each
                                              key-value pair in the Data field of
                                              the referenced ConfigMap will be projected
                                              into the volume as a file whose name
                                              is the key and content is the value.
                                            items:
                                              description: Maps a string key to a
                                                path within a volume.
                                              properties:
                                                key:
                                                  description: key is the key to project.
                                                  type: string
                                                mode:
                                                  description: 'mode is Optional:
                                                    mode bits used to set permissions
                                                    on this file.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: path is the relative
                                                    path of the file to map the key
                                                    to.
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            description: Name of the referent.
                                            type: string
                                          optional:
                                            description: optional specify whether
                                              the ConfigMap or its keys must be defined
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        description: downwardAPI information about
                                          the downwardAPI data to project
                                        properties:
                                          items:
                                            description: Items is a list of DownwardAPIVolume
                                              file
                                            items:
                                              description: DownwardAPIVolumeFile represents
                                                information to create the file containing
                                                the pod field
                                              properties:
                                                fieldRef:
                                                  description: 'Required: Selects
                                                    a field of the pod: only annotations,
                                                    labels, name, namespace and uid
                                                    are supported.'
                                                  properties:
                                                    apiVersion:
                                                      description: Version of the
                                                        schema the FieldPath is written
                                                        in terms of, defaults to "v1".
                                                      type: string
                                                    fieldPath:
                                                      description: Path of the field
                                                        to select in the specified
                                                        API version.
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  description: 'Optional: mode bits
                                                    used to set permissions on this
                                                    file, must be an octal value between
                                                    0000 and 0777 or a decimal value
                                                    between 0 and 511.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: 'Required: Path is
                                                    the relative path name of the
                                                    file to be created.'
                                                  type: string
                                                resourceFieldRef:
                                                  description: 'Selects a resource
                                                    of the container: only resources
                                                    limits and requests (limits.cpu,
                                                    limits.memory, requests.cpu and
                                                    requests.memory) are currently
                                                    supported.'
                                                  properties:
                                                    containerName:
                                                      description: 'Container name:
                                                        required for volumes, optional
                                                        for env vars'
                                                      type: string
                                                    divisor:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      description: Specifies the output
                                                        format of the exposed resources,
                                                        defaults to "1"
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      description: 'Required: resource
                                                        to select'
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        description: Projects an auto-rotating credential
                                          bundle (private key and certificate chain)
                                          that the pod can use either as a TLS client
                                          or server.
                                        properties:
                                          certificateChainPath:
                                            description: Write the certificate chain
                                              at this path in the projected volume.
                                            type: string
                                          credentialBundlePath:
                                            description: Write the credential bundle
                                              at this path in the projected volume.
                                            type: string
                                          keyPath:
                                            description: Write the key at this path
                                              in the projected volume.
                                            type: string
                                          keyType:
                                            description: The type of keypair Kubelet
                                              will generate for the pod.
                                            type: string
                                          maxExpirationSeconds:
                                            description: maxExpirationSeconds is the
                                              maximum lifetime permitted for the certificate.
                                            format: int32
                                            type: integer
                                          signerName:
                                            description: Kubelet's generated CSRs
                                              will be addressed to this signer.
                                            type: string
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            description: userAnnotations allow pod
                                              authors to pass additional information
                                              to the signer implementation.
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        description: secret information about the
                                          secret data to project
                                        properties:
                                          items:
                                            description: items if unspecified, each
                                              key-value pair in the Data field of
                                              the referenced Secret will be projected
                                              into the volume as a file whose name
                                              is the key and content is the value.
                                            items:
                                              description: Maps a string key to a
                                                path within a volume.
                                              properties:
                                                key:
                                                  description: key is the key to project.
                                                  type: string
                                                mode:
                                                  description: 'mode is Optional:
                                                    mode bits used to set permissions
                                                    on this file.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: path is the relative
                                                    path of the file to map the key
                                                    to.
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            description: Name of the referent.
                                            type: string
                                          optional:
                                            description: optional field specify whether
                                              the Secret or its key must be defined
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        description: serviceAccountToken is information
                                          about the serviceAccountToken data to project
                                        properties:
                                          audience:
                                            description: audience is the intended
                                              audience of the token.
                                            type: string
                                          expirationSeconds:
                                            description: expirationSeconds is the
                                              requested duration of validity of the
                                              service account token.
                                            format: int64
                                            type: integer
                                          path:
                                            description: path is the path relative
                                              to the mount point of the file to project
                                              the token into.
                                            type: string
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              description: quobyte represents a Quobyte mount on the
                                host that shares a pod's lifetime.
                              properties:
                                group:
                                  description: group to map volume access to Default
                                    is no group
                                  type: string
                                readOnly:
                                  description: readOnly here will force the Quobyte
                                    volume to be mounted with read-only permissions.
                                  type: boolean
                                registry:
                                  description: registry represents a single or multiple
                                    Quobyte Registry services specified as a string
                                    as host:port pair (multiple entries are separated
                                    with commas) which acts as the central registry
                                    for volumes
                                  type: string
                                tenant:
                                  description: tenant owning the given Quobyte volume
                                    in the Backend Used with dynamically provisioned
                                    Quobyte volumes, value is set by the plugin
                                  type: string
                                user:
                                  description: user to map volume access to Defaults
                                    to serivceaccount user
                                  type: string
                                volume:
                                  description: volume is a string that references
                                    an already created Quobyte volume by name.
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              description: rbd represents a Rados Block Device mount
                                on the host that shares a pod's lifetime.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                image:
                                  description: image is the rados image name.
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  description: keyring is the path to key ring for
                                    RBDUser.
                                  type: string
                                monitors:
                                  description: monitors is a collection of Ceph monitors.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  description: pool is the rados pool name.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                                secretRef:
                                  description: secretRef is name of the authentication
                                    secret for RBDUser.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  description: user is the rados user name.
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              description: scaleIO represents a ScaleIO persistent
                                volume attached and mounted on Kubernetes nodes.
                              properties:
                                fsType:
                                  default: xfs
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                gateway:
                                  description: gateway is the host address of the
                                    ScaleIO API Gateway.
                                  type: string
                                protectionDomain:
                                  description: protectionDomain is the name of the
                                    ScaleIO Protection Domain for the configured storage.
                                  type: string
                                readOnly:
                                  description: readOnly Defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: secretRef references to the secret
                                    for ScaleIO user and other sensitive information.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  description: sslEnabled Flag enable/disable SSL
                                    communication with Gateway, default false
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  description: storageMode indicates whether the storage
                                    for a volume should be ThickProvisioned or ThinProvisioned.
                                  type: string
                                storagePool:
                                  description: storagePool is the ScaleIO Storage
                                    Pool associated with the protection domain.
                                  type: string
                                system:
                                  description: system is the name of the storage system
                                    as configured in ScaleIO.
                                  type: string
                                volumeName:
                                  description: volumeName is the name of a volume
                                    already created in the ScaleIO system that is
                                    associated with this volume source.
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              description: secret represents a secret that should
                                populate this volume.
                              properties:
                                defaultMode:
                                  description: 'defaultMode is Optional: mode bits
                                    used to set permissions on created files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: items If unspecified, each key-value
                                    pair in the Data field of the referenced Secret
                                    will be projected into the volume as a file whose
                                    name is the key and content is the value.
                                  items:
                                    description: Maps a string key to a path within
                                      a volume.
                                    properties:
                                      key:
                                        description: key is the key to project.
                                        type: string
                                      mode:
                                        description: 'mode is Optional: mode bits
                                          used to set permissions on this file.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: path is the relative path of
                                          the file to map the key to.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  description: optional field specify whether the
                                    Secret or its keys must be defined
                                  type: boolean
                                secretName:
                                  description: secretName is the name of the secret
                                    in the pod's namespace to use.
                                  type: string
                              type: object
                            storageos:
                              description: storageOS represents a StorageOS volume
                                attached and mounted on Kubernetes nodes.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: secretRef specifies the secret to use
                                    for obtaining the StorageOS API credentials.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  description: volumeName is the human-readable name
                                    of the StorageOS volume.
                                  type: string
                                volumeNamespace:
                                  description: volumeNamespace specifies the scope
                                    of the volume within StorageOS.
                                  type: string
                              type: object
                            vsphereVolume:
                              description: vsphereVolume represents a vSphere volume
                                attached and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fsType is filesystem type to mount.
                                  type: string
                                storagePolicyID:
                                  description: storagePolicyID is the storage Policy
                                    Based Management (SPBM) profile ID associated
                                    with the StoragePolicyName.
                                  type: string
                                storagePolicyName:
                                  description: storagePolicyName is the storage Policy
                                    Based Management (SPBM) profile name.
                                  type: string
                                volumePath:
                                  description: volumePath is the path that identifies
                                    vSphere volume vmdk
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  preInstall:
                    description: A hook that runs on each node before the install.
                    properties:
                      cmd:
                        description: The hook's command. The default is the reqs-payload
                          script.
                        items:
                          type: string
                        type: array
                      environmentVariables:
                        description: Environment variables for this hook. They override
                          config.environmentVariables.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: Name of the environment variable.
                              type: string
                            value:
                              description: Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables
                                in the container and any service environment variables.
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: The key to select.
                                      type: string
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: 'Selects a field of the pod: supports
                                    metadata.name, metadata.namespace, `metadata.labels[''<KEY>'']`,
                                    `metadata.annotations[''<KEY>'']`, spec.nodeName,
                                    spec.serviceAccountName, status.hostIP, status.podIP,
                                    status.podIPs.'
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: FileKeyRef selects a key of the env
                                    file.
                                  properties:
                                    key:
                                      description: The key within the env file.
                                      type: string
                                    optional:
                                      default: false
                                      description: Specify whether the file or its
                                        key must be defined.
                                      type: boolean
                                    path:
                                      description: The path within the volume from
                                        which to select the file.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: 'Selects a resource of the container:
                                    only resources limits and requests (limits.cpu,
                                    limits.memory, limits.ephemeral-storage, requests.cpu,
                                    requests.memory and requests.ephemeral-storage)
                                    are currently supported.'
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.
                                      type: string
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 256
                        type: array
                      image:
                        description: |-
                          The hook's image. Without one, the hook does not run. For the stock reqs-payload image, the
                          operator's own installer does the hook's work.
                        maxLength: 512
                        pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                        type: string
                      volumeMounts:
                        description: Where the hook's pods mount the volumes.
                        items:
                          description: VolumeMount describes a mounting of a Volume
                            within a container.
                          properties:
                            mountPath:
                              description: Path within the container at which the
                                volume should be mounted.
                              type: string
                            mountPropagation:
                              description: mountPropagation determines how mounts
                                are propagated from the host to container and the
                                other way around.
                              type: string
                            name:
                              description: This must match the Name of a Volume.
                              type: string
                            readOnly:
                              description: Mounted read-only if true, read-write otherwise
                                (false or unspecified).
                              type: boolean
                            recursiveReadOnly:
                              description: RecursiveReadOnly specifies whether read-only
                                mounts should be handled recursively.
                              type: string
                            subPath:
                              description: Path within the volume from which the container's
                                volume should be mounted.
                              type: string
                            subPathExpr:
                              description: Expanded path within the volume from which
                                the container's volume should be mounted.
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        type: array
                      volumes:
                        description: Volumes for the hook's pods.
                        items:
                          description: Volume represents a named volume in a pod that
                            may be accessed by any container in the pod.
                          properties:
                            awsElasticBlockStore:
                              description: awsElasticBlockStore represents an AWS
                                Disk resource that is attached to a kubelet's host
                                machine and then exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                partition:
                                  description: partition is the partition in the volume
                                    that you want to mount.
                                  format: int32
                                  type: integer
                                readOnly:
                                  description: readOnly value true will force the
                                    readOnly setting in VolumeMounts.
                                  type: boolean
                                volumeID:
                                  description: volumeID is unique ID of the persistent
                                    disk resource in AWS (Amazon EBS volume).
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              description: azureDisk represents an Azure Data Disk
                                mount on the host and bind mount to the pod.
                              properties:
                                cachingMode:
                                  description: 'cachingMode is the Host Caching mode:
                                    None, Read Only, Read Write.'
                                  type: string
                                diskName:
                                  description: diskName is the Name of the data disk
                                    in the blob storage
                                  type: string
                                diskURI:
                                  description: diskURI is the URI of data disk in
                                    the blob storage
                                  type: string
                                fsType:
                                  default: ext4
                                  description: fsType is Filesystem type to mount.
                                  type: string
                                kind:
                                  description: 'kind expected values are Shared: multiple
                                    blob disks per storage account Dedicated: single
                                    blob disk per storage account Managed: azure managed
                                    data disk (only in managed availability set).'
                                  type: string
                                readOnly:
                                  default: false
                                  description: readOnly Defaults to false (read/write).
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              description: azureFile represents an Azure File Service
                                mount on the host and bind mount to the pod.
                              properties:
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretName:
                                  description: secretName is the name of secret that
                                    contains Azure Storage Account Name and Key
                                  type: string
                                shareName:
                                  description: shareName is the azure share Name
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              description: cephFS represents a Ceph FS mount on the
                                host that shares a pod's lifetime.
                              properties:
                                monitors:
                                  description: 'monitors is Required: Monitors is
                                    a collection of Ceph monitors'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  description: 'path is Optional: Used as the mounted
                                    root, rather than the full Ceph tree, default
                                    is /'
                                  type: string
                                readOnly:
                                  description: 'readOnly is Optional: Defaults to
                                    false (read/write).'
                                  type: boolean
                                secretFile:
                                  description: 'secretFile is Optional: SecretFile
                                    is the path to key ring for User, default is /etc/ceph/user.secret'
                                  type: string
                                secretRef:
                                  description: 'secretRef is Optional: SecretRef is
                                    reference to the authentication secret for User,
                                    default is empty.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  description: 'user is optional: User is the rados
                                    user name, default is admin'
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              description: cinder represents a cinder volume attached
                                and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: 'secretRef is optional: points to a
                                    secret object containing parameters used to connect
                                    to OpenStack.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  description: volumeID used to identify the volume
                                    in cinder.
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              description: configMap represents a configMap that should
                                populate this volume
                              properties:
                                defaultMode:
                                  description: 'defaultMode is optional: mode bits
                                    used to set permissions on created files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: items if unspecified, each key-value
                                    pair in the Data field of the referenced ConfigMap
                                    will be projected into the volume as a file whose
                                    name is the key and content is the value.
                                  items:
                                    description: Maps a string key to a path within
                                      a volume.
                                    properties:
                                      key:
                                        description: key is the key to project.
                                        type: string
                                      mode:
                                        description: 'mode is Optional: mode bits
                                          used to set permissions on this file.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: path is the relative path of
                                          the file to map the key to.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: optional specify whether the ConfigMap
                                    or its keys must be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              description: csi (Container Storage Interface) represents
                                ephemeral storage that is handled by certain external
                                CSI drivers.
                              properties:
                                driver:
                                  description: driver is the name of the CSI driver
                                    that handles this volume.
                                  type: string
                                fsType:
                                  description: fsType to mount.
                                  type: string
                                nodePublishSecretRef:
                                  description: nodePublishSecretRef is a reference
                                    to the secret object containing sensitive information
                                    to pass to the CSI driver to complete the CSI
                                    NodePublishVolume and NodeUnpublishVolume calls.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  description: readOnly specifies a read-only configuration
                                    for the volume.
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  description: volumeAttributes stores driver-specific
                                    properties that are passed to the CSI driver.
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              description: downwardAPI represents downward API about
                                the pod that should populate this volume
                              properties:
                                defaultMode:
                                  description: 'Optional: mode bits to use on created
                                    files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: Items is a list of downward API volume
                                    file
                                  items:
                                    description: DownwardAPIVolumeFile represents
                                      information to create the file containing the
                                      pod field
                                    properties:
                                      fieldRef:
                                        description: 'Required: Selects a field of
                                          the pod: only annotations, labels, name,
                                          namespace and uid are supported.'
                                        properties:
                                          apiVersion:
                                            description: Version of the schema the
                                              FieldPath is written in terms of, defaults
                                              to "v1".
                                            type: string
                                          fieldPath:
                                            description: Path of the field to select
                                              in the specified API version.
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        description: 'Optional: mode bits used to
                                          set permissions on this file, must be an
                                          octal value between 0000 and 0777 or a decimal
                                          value between 0 and 511.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: 'Required: Path is the relative
                                          path name of the file to be created.'
                                        type: string
                                      resourceFieldRef:
                                        description: 'Selects a resource of the container:
                                          only resources limits and requests (limits.cpu,
                                          limits.memory, requests.cpu and requests.memory)
                                          are currently supported.'
                                        properties:
                                          containerName:
                                            description: 'Container name: required
                                              for volumes, optional for env vars'
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            description: Specifies the output format
                                              of the exposed resources, defaults to
                                              "1"
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            description: 'Required: resource to select'
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              description: emptyDir represents a temporary directory
                                that shares a pod's lifetime.
                              properties:
                                medium:
                                  description: medium represents what type of storage
                                    medium should back this directory.
                                  type: string
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: sizeLimit is the total amount of local
                                    storage required for this EmptyDir volume.
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              description: ephemeral represents a volume that is handled
                                by a cluster storage driver.
                              properties:
                                volumeClaimTemplate:
                                  description: Will be used to create a stand-alone
                                    PVC to provision the volume.
                                  properties:
                                    metadata:
                                      description: May contain labels and annotations
                                        that will be copied into the PVC when creating
                                        it.
                                      type: object
                                    spec:
                                      description: The specification for the PersistentVolumeClaim.
                                      properties:
                                        accessModes:
                                          description: accessModes contains the desired
                                            access modes the volume should have.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          description: 'dataSource field can be used
                                            to specify either: * An existing VolumeSnapshot
                                            object (snapshot.storage.k8s.io/VolumeSnapshot)
                                            * An existing PVC (PersistentVolumeClaim)
                                            If the provisioner or an external controller
                                            can support the specified data source,
                                            it will create a new volume based on the
                                            contents of the specified data source.'
                                          properties:
                                            apiGroup:
                                              description: APIGroup is the group for
                                                the resource being referenced.
                                              type: string
                                            kind:
                                              description: Kind is the type of resource
                                                being referenced
                                              type: string
                                            name:
                                              description: Name is the name of resource
                                                being referenced
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          description: dataSourceRef specifies the
                                            object from which to populate the volume
                                            with data, if a non-empty volume is desired.
                                          properties:
                                            apiGroup:
                                              description: APIGroup is the group for
                                                the resource being referenced.
                                              type: string
                                            kind:
                                              description: Kind is the type of resource
                                                being referenced
                                              type: string
                                            name:
                                              description: Name is the name of resource
                                                being referenced
                                              type: string
                                            namespace:
                                              description: Namespace is the namespace
                                                of resource being referenced Note
                                                that when a namespace is specified,
                                                a gateway.networking.k8s.io/ReferenceGrant
                                                object is required in the referent
                                                namespace to allow that namespace's
                                                owner to accept the reference.
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          description: resources represents the minimum
                                            resources the volume should have.
                                          properties:
                                            limits:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                x-kubernetes-int-or-string: true
                                              description: Limits describes the maximum
                                                amount of compute resources allowed.
                                              type: object
                                            requests:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                x-kubernetes-int-or-string: true
                                              description: Requests describes the
                                                minimum amount of compute resources
                                                required.
                                              type: object
                                          type: object
                                        selector:
                                          description: selector is a label query over
                                            volumes to consider for binding.
                                          properties:
                                            matchExpressions:
                                              description: matchExpressions is a list
                                                of label selector requirements.
                                              items:
                                                description: |-
                                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                                  relates the key and values.
                                                properties:
                                                  key:
                                                    description: key is the label
                                                      key that the selector applies
                                                      to.
                                                    type: string
                                                  operator:
                                                    description: operator represents
                                                      a key's relationship to a set
                                                      of values.
                                                    type: string
                                                  values:
                                                    description: values is an array
                                                      of string values.
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              description: matchLabels is a map of
                                                {key,value} pairs.
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        storageClassName:
                                          description: storageClassName is the name
                                            of the StorageClass required by the claim.
                                          type: string
                                        volumeAttributesClassName:
                                          description: volumeAttributesClassName may
                                            be used to set the VolumeAttributesClass
                                            used by this claim.
                                          type: string
                                        volumeMode:
                                          description: volumeMode defines what type
                                            of volume is required by the claim.
                                          type: string
                                        volumeName:
                                          description: volumeName is the binding reference
                                            to the PersistentVolume backing this claim.
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              description: fc represents a Fibre Channel resource
                                that is attached to a kubelet's host machine and then
                                exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                lun:
                                  description: 'lun is Optional: FC target lun number'
                                  format: int32
                                  type: integer
                                readOnly:
                                  description: 'readOnly is Optional: Defaults to
                                    false (read/write).'
                                  type: boolean
                                targetWWNs:
                                  description: 'targetWWNs is Optional: FC target
                                    worldwide names (WWNs)'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  description: 'wwids Optional: FC volume world wide
                                    identifiers (wwids) Either wwids or combination
                                    of targetWWNs and lun must be set, but not both
                                    simultaneously.'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              description: flexVolume represents a generic volume
                                resource that is provisioned/attached using an exec
                                based plugin.
                              properties:
                                driver:
                                  description: driver is the name of the driver to
                                    use for this volume.
                                  type: string
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  description: 'options is Optional: this field holds
                                    extra command options if any.'
                                  type: object
                                readOnly:
                                  description: 'readOnly is Optional: defaults to
                                    false (read/write).'
                                  type: boolean
                                secretRef:
                                  description: 'secretRef is Optional: secretRef is
                                    reference to the secret object containing sensitive
                                    information to pass to the plugin scripts.'
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              description: flocker represents a Flocker volume attached
                                to a kubelet's host machine.
                              properties:
                                datasetName:
                                  description: datasetName is Name of the dataset
                                    stored as metadata -> name on the dataset for
                                    Flocker should be considered as deprecated
                                  type: string
                                datasetUUID:
                                  description: datasetUUID is the UUID of the dataset.
                                  type: string
                              type: object
                            gcePersistentDisk:
                              description: gcePersistentDisk represents a GCE Disk
                                resource that is attached to a kubelet's host machine
                                and then exposed to the pod.
                              properties:
                                fsType:
                                  description: fsType is filesystem type of the volume
                                    that you want to mount.
                                  type: string
                                partition:
                                  description: partition is the partition in the volume
                                    that you want to mount.
                                  format: int32
                                  type: integer
                                pdName:
                                  description: pdName is unique name of the PD resource
                                    in GCE.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              description: gitRepo represents a git repository at
                                a particular revision.
                              properties:
                                directory:
                                  description: directory is the target directory name.
                                  type: string
                                repository:
                                  description: repository is the URL
                                  type: string
                                revision:
                                  description: revision is the commit hash for the
                                    specified revision.
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              description: glusterfs represents a Glusterfs mount
                                on the host that shares a pod's lifetime.
                              properties:
                                endpoints:
                                  description: endpoints is the endpoint name that
                                    details Glusterfs topology.
                                  type: string
                                path:
                                  description: path is the Glusterfs volume path.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the Glusterfs
                                    volume to be mounted with read-only permissions.
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              description: hostPath represents a pre-existing file
                                or directory on the host machine that is directly
                                exposed to the container.
                              properties:
                                path:
                                  description: path of the directory on the host.
                                  type: string
                                type:
                                  description: type for HostPath Volume Defaults to
                                    ""
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              description: image represents an OCI object (a container
                                image or artifact) pulled and mounted on the kubelet's
                                host machine.
                              properties:
                                pullPolicy:
                                  description: Policy for pulling OCI objects.
                                  type: string
                                reference:
                                  description: 'Required: Image or artifact reference
                                    to be used.'
                                  type: string
                              type: object
                            iscsi:
                              description: iscsi represents an ISCSI Disk resource
                                that is attached to a kubelet's host machine and then
                                exposed to the pod.
                              properties:
                                chapAuthDiscovery:
                                  description: chapAuthDiscovery defines whether support
                                    iSCSI Discovery CHAP authentication
                                  type: boolean
                                chapAuthSession:
                                  description: chapAuthSession defines whether support
                                    iSCSI Session CHAP authentication
                                  type: boolean
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                initiatorName:
                                  description: initiatorName is the custom iSCSI Initiator
                                    Name.
                                  type: string
                                iqn:
                                  description: iqn is the target iSCSI Qualified Name.
                                  type: string
                                iscsiInterface:
                                  default: default
                                  description: iscsiInterface is the interface Name
                                    that uses an iSCSI transport.
                                  type: string
                                lun:
                                  description: lun represents iSCSI Target Lun number.
                                  format: int32
                                  type: integer
                                portals:
                                  description: portals is the iSCSI Target Portal
                                    List.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                                secretRef:
                                  description: secretRef is the CHAP Secret for iSCSI
                                    target and initiator authentication
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  description: targetPortal is iSCSI Target Portal.
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              description: name of the volume.
                              type: string
                            nfs:
                              description: nfs represents an NFS mount on the host
                                that shares a pod's lifetime
                              properties:
                                path:
                                  description: path that is exported by the NFS server.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the NFS export
                                    to be mounted with read-only permissions.
                                  type: boolean
                                server:
                                  description: server is the hostname or IP address
                                    of the NFS server.
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              description: persistentVolumeClaimVolumeSource represents
                                a reference to a PersistentVolumeClaim in the same
                                namespace.
                              properties:
                                claimName:
                                  description: claimName is the name of a PersistentVolumeClaim
                                    in the same namespace as the pod using this volume.
                                  type: string
                                readOnly:
                                  description: readOnly Will force the ReadOnly setting
                                    in VolumeMounts.
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              description: photonPersistentDisk represents a PhotonController
                                persistent disk attached and mounted on kubelets host
                                machine.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                pdID:
                                  description: pdID is the ID that identifies Photon
                                    Controller persistent disk
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              description: portworxVolume represents a portworx volume
                                attached and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fSType represents the filesystem type
                                    to mount Must be a filesystem type supported by
                                    the host operating system.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                volumeID:
                                  description: volumeID uniquely identifies a Portworx
                                    volume
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              description: projected items for all in one resources
                                secrets, configmaps, and downward API
                              properties:
                                defaultMode:
                                  description: defaultMode are the mode bits used
                                    to set permissions on created files by default.
                                  format: int32
                                  type: integer
                                sources:
                                  description: sources is the list of volume projections.
                                  items:
                                    description: |-
                                      Projection that may be projected along with other supported volume types.
                                      Exactly one of these fields must be set.
                                    properties:
                                      clusterTrustBundle:
                                        description: ClusterTrustBundle allows a pod
                                          to access the `.spec.trustBundle` field
                                          of ClusterTrustBundle objects in an auto-updating
                                          file.
                                        properties:
                                          labelSelector:
                                            description: Select all ClusterTrustBundles
                                              that match this label selector.
                                            properties:
                                              matchExpressions:
                                                description: matchExpressions is a
                                                  list of label selector requirements.
                                                items:
                                                  description: |-
                                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                                    relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label
                                                        key that the selector applies
                                                        to.
                                                      type: string
                                                    operator:
                                                      description: operator represents
                                                        a key's relationship to a
                                                        set of values.
                                                      type: string
                                                    values:
                                                      description: values is an array
                                                        of string values.
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: matchLabels is a map
                                                  of {key,value} pairs.
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          name:
                                            description: Select a single ClusterTrustBundle
                                              by object name.
                                            type: string
                                          optional:
                                            description: If true, don't block pod
                                              startup if the referenced ClusterTrustBundle(s)
                                              aren't available.
                                            type: boolean
                                          path:
                                            description: Relative path from the volume
                                              root to write the bundle.
                                            type: string
                                          signerName:
                                            description: Select all ClusterTrustBundles
                                              that match this signer name.
                                            type: string
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        description: configMap information about the
                                          configMap data to project
                                        properties:
                                          items:
                                            description: items if unspecified, each
                                              key-value pair in the Data field of
                                              the referenced ConfigMap will be projected
                                              into the volume as a file whose name
                                              is the key and content is the value.
                                            items:
                                              description: Maps a string key to a
                                                path within a volume.
                                              properties:
                                                key:
                                                  description: key is the key to project.
                                                  type: string
                                                mode:
                                                  description: 'mode is Optional:
                                                    mode bits used to set permissions
                                                    on this file.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: path is the relative
                                                    path of the file to map the key
                                                    to.
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            description: Name of the referent.
                                            type: string
                                          optional:
                                            description: optional specify whether
                                              the ConfigMap or its keys must be defined
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        description: downwardAPI information about
                                          the downwardAPI data to project
                                        properties:
                                          items:
                                            description: Items is a list of DownwardAPIVolume
                                              file
                                            items:
                                              description: DownwardAPIVolumeFile represents
                                                information to create the file containing
                                                the pod field
                                              properties:
                                                fieldRef:
                                                  description: 'Required: Selects
                                                    a field of the pod: only annotations,
                                                    labels, name, namespace and uid
                                                    are supported.'
                                                  properties:
                                                    apiVersion:
                                                      description: Version of the
                                                        schema the FieldPath is written
                                                        in terms of, defaults to "v1".
                                                      type: string
                                                    fieldPath:
                                                      description: Path of the field
                                                        to select in the specified
                                                        API version.
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  description: 'Optional: mode bits
                                                    used to set permissions on this
                                                    file, must be an octal value between
                                                    0000 and 0777 or a decimal value
                                                    between 0 and 511.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: 'Required: Path is
                                                    the relative path name of the
                                                    file to be created.'
                                                  type: string
                                                resourceFieldRef:
                                                  description: 'Selects a resource
                                                    of the container: only resources
                                                    limits and requests (limits.cpu,
                                                    limits.memory, requests.cpu and
                                                    requests.memory) are currently
                                                    supported.'
                                                  properties:
                                                    containerName:
                                                      description: 'Container name:
                                                        required for volumes, optional
                                                        for env vars'
                                                      type: string
                                                    divisor:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      description: Specifies the output
                                                        format of the exposed resources,
                                                        defaults to "1"
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      description: 'Required: resource
                                                        to select'
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        description: Projects an auto-rotating credential
                                          bundle (private key and certificate chain)
                                          that the pod can use either as a TLS client
                                          or server.
                                        properties:
                                          certificateChainPath:
                                            description: Write the certificate chain
                                              at this path in the projected volume.
                                            type: string
                                          credentialBundlePath:
                                            description: Write the credential bundle
                                              at this path in the projected volume.
                                            type: string
                                          keyPath:
                                            description: Write the key at this path
                                              in the projected volume.
                                            type: string
                                          keyType:
                                            description: The type of keypair Kubelet
                                              will generate for the pod.
                                            type: string
                                          maxExpirationSeconds:
                                            description: maxExpirationSeconds is the
                                              maximum lifetime permitted for the certificate.
                                            format: int32
                                            type: integer
                                          signerName:
                                            description: Kubelet's generated CSRs
                                              will be addressed to this signer.
                                            type: string
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            description: userAnnotations allow pod
                                              authors to pass additional information
                                              to the signer implementation.
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        description: secret information about the
                                          secret data to project
                                        properties:
                                          items:
                                            description: items if unspecified, each
                                              key-value pair in the Data field of
                                              the referenced Secret will be projected
                                              into the volume as a file whose name
                                              is the key and content is the value.
                                            items:
                                              description: Maps a string key to a
                                                path within a volume.
                                              properties:
                                                key:
                                                  description: key is the key to project.
                                                  type: string
                                                mode:
                                                  description: 'mode is Optional:
                                                    mode bits used to set permissions
                                                    on this file.'
                                                  format: int32
                                                  type: integer
                                                path:
                                                  description: path is the relative
                                                    path of the file to map the key
                                                    to.
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            description: Name of the referent.
                                            type: string
                                          optional:
                                            description: optional field specify whether
                                              the Secret or its key must be defined
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        description: serviceAccountToken is information
                                          about the serviceAccountToken data to project
                                        properties:
                                          audience:
                                            description: audience is the intended
                                              audience of the token.
                                            type: string
                                          expirationSeconds:
                                            description: expirationSeconds is the
                                              requested duration of validity of the
                                              service account token.
                                            format: int64
                                            type: integer
                                          path:
                                            description: path is the path relative
                                              to the mount point of the file to project
                                              the token into.
                                            type: string
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              description: quobyte represents a Quobyte mount on the
                                host that shares a pod's lifetime.
                              properties:
                                group:
                                  description: group to map volume access to Default
                                    is no group
                                  type: string
                                readOnly:
                                  description: readOnly here will force the Quobyte
                                    volume to be mounted with read-only permissions.
                                  type: boolean
                                registry:
                                  description: registry represents a single or multiple
                                    Quobyte Registry services specified as a string
                                    as host:port pair (multiple entries are separated
                                    with commas) which acts as the central registry
                                    for volumes
                                  type: string
                                tenant:
                                  description: tenant owning the given Quobyte volume
                                    in the Backend Used with dynamically provisioned
                                    Quobyte volumes, value is set by the plugin
                                  type: string
                                user:
                                  description: user to map volume access to Defaults
                                    to serivceaccount user
                                  type: string
                                volume:
                                  description: volume is a string that references
                                    an already created Quobyte volume by name.
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              description: rbd represents a Rados Block Device mount
                                on the host that shares a pod's lifetime.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type of the
                                    volume that you want to mount.
                                  type: string
                                image:
                                  description: image is the rados image name.
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  description: keyring is the path to key ring for
                                    RBDUser.
                                  type: string
                                monitors:
                                  description: monitors is a collection of Ceph monitors.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  description: pool is the rados pool name.
                                  type: string
                                readOnly:
                                  description: readOnly here will force the ReadOnly
                                    setting in VolumeMounts.
                                  type: boolean
                                secretRef:
                                  description: secretRef is name of the authentication
                                    secret for RBDUser.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  description: user is the rados user name.
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              description: scaleIO represents a ScaleIO persistent
                                volume attached and mounted on Kubernetes nodes.
                              properties:
                                fsType:
                                  default: xfs
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                gateway:
                                  description: gateway is the host address of the
                                    ScaleIO API Gateway.
                                  type: string
                                protectionDomain:
                                  description: protectionDomain is the name of the
                                    ScaleIO Protection Domain for the configured storage.
                                  type: string
                                readOnly:
                                  description: readOnly Defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: secretRef references to the secret
                                    for ScaleIO user and other sensitive information.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  description: sslEnabled Flag enable/disable SSL
                                    communication with Gateway, default false
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  description: storageMode indicates whether the storage
                                    for a volume should be ThickProvisioned or ThinProvisioned.
                                  type: string
                                storagePool:
                                  description: storagePool is the ScaleIO Storage
                                    Pool associated with the protection domain.
                                  type: string
                                system:
                                  description: system is the name of the storage system
                                    as configured in ScaleIO.
                                  type: string
                                volumeName:
                                  description: volumeName is the name of a volume
                                    already created in the ScaleIO system that is
                                    associated with this volume source.
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              description: secret represents a secret that should
                                populate this volume.
                              properties:
                                defaultMode:
                                  description: 'defaultMode is Optional: mode bits
                                    used to set permissions on created files by default.'
                                  format: int32
                                  type: integer
                                items:
                                  description: items If unspecified, each key-value
                                    pair in the Data field of the referenced Secret
                                    will be projected into the volume as a file whose
                                    name is the key and content is the value.
                                  items:
                                    description: Maps a string key to a path within
                                      a volume.
                                    properties:
                                      key:
                                        description: key is the key to project.
                                        type: string
                                      mode:
                                        description: 'mode is Optional: mode bits
                                          used to set permissions on this file.'
                                        format: int32
                                        type: integer
                                      path:
                                        description: path is the relative path of
                                          the file to map the key to.
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  description: optional field specify whether the
                                    Secret or its keys must be defined
                                  type: boolean
                                secretName:
                                  description: secretName is the name of the secret
                                    in the pod's namespace to use.
                                  type: string
                              type: object
                            storageos:
                              description: storageOS represents a StorageOS volume
                                attached and mounted on Kubernetes nodes.
                              properties:
                                fsType:
                                  description: fsType is the filesystem type to mount.
                                  type: string
                                readOnly:
                                  description: readOnly defaults to false (read/write).
                                  type: boolean
                                secretRef:
                                  description: secretRef specifies the secret to use
                                    for obtaining the StorageOS API credentials.
                                  properties:
                                    name:
                                      default: ""
                                      description: Name of the referent.
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  description: volumeName is the human-readable name
                                    of the StorageOS volume.
                                  type: string
                                volumeNamespace:
                                  description: volumeNamespace specifies the scope
                                    of the volume within StorageOS.
                                  type: string
                              type: object
                            vsphereVolume:
                              description: vsphereVolume represents a vSphere volume
                                attached and mounted on kubelets host machine.
                              properties:
                                fsType:
                                  description: fsType is filesystem type to mount.
                                  type: string
                                storagePolicyID:
                                  description: storagePolicyID is the storage Policy
                                    Based Management (SPBM) profile ID associated
                                    with the StoragePolicyName.
                                  type: string
                                storagePolicyName:
                                  description: storagePolicyName is the storage Policy
                                    Based Management (SPBM) profile name.
                                  type: string
                                volumePath:
                                  description: volumePath is the path that identifies
                                    vSphere volume vmdk
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  runtimeClassNames:
                    description: |-
                      The old form of runtimeClasses, with names only, from before v0.8 of the archived Confidential
                      Containers operator. It is used only if runtimeClasses is empty.
                    items:
                      description: ClassName names a RuntimeClass and its handler.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 40
                    type: array
                    x-kubernetes-list-type: set
                  runtimeClasses:
                    description: The RuntimeClasses to create. The default is kata-qemu
                      alone.
                    items:
                      description: RuntimeClass is one runtime handler and the RuntimeClass
                        that selects it.
                      properties:
                        allowedAnnotations:
                          description: |-
                            Kata annotations that pods of this class may have, in addition to the harmless ones and the
                            hypervisor settings that payloadImage allows. Give the whole name, or a short one: default_memory
                            stands for io.katacontainers.config.hypervisor.default_memory, and runtime.disable_guest_seccomp for
                            io.katacontainers.config.runtime.disable_guest_seccomp.
                          items:
                            maxLength: 128
                            pattern: ^[A-Za-z0-9_.]+$
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: set
                        createTimeoutSeconds:
                          description: |-
                            How long Kata, and CRI-O 1.35 or later, wait for a container to be created, including any image pull
                            inside the VM. The default is Kata's default for the shim.
                          format: int32
                          maximum: 86400
                          minimum: 30
                          type: integer
                        crioAnnotations:
                          description: |-
                            The CRI-O annotations that pods of this class may use (the handler's allowed_annotations). It takes
                            the same names as spec.crio.workloads[].allowedAnnotations.
                          items:
                            enum:
                            - io.kubernetes.cri-o.userns-mode
                            - io.kubernetes.cri-o.Devices
                            - io.kubernetes.cri-o.ShmSize
                            - io.kubernetes.cri-o.UnifiedCgroup
                            - io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw
                            - io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel
                            - io.containers.trace-syscall
                            - cpu-load-balancing.crio.io
                            - cpu-quota.crio.io
                            - irq-load-balancing.crio.io
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        debug:
                          description: |-
                            Turns on Kata's debug logs and console for this class alone. This changes
                            its TEE measurements, and no other class's.
                          type: boolean
                        kataConfig:
                          description: TOML that overrides the class's Kata configuration.
                          maxLength: 16384
                          type: string
                        name:
                          description: |-
                            The name of the class and of its handler: kata-<shim>, such as kata-qemu
                            or kata-qemu-tdx. With shim set, any name that starts with "kata-".
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: Further labels that a node needs to run pods
                            of this class.
                          maxProperties: 32
                          type: object
                        overhead:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            The resources that each pod's VM uses on top of its containers. Each entry overrides Kata's default
                            for that resource and shim.
                          type: object
                        pulltype:
                          description: |-
                            With "guest-pull", the pod's VM pulls the images instead of CRI-O. This is the default for
                            confidential and remote shims, and if snapshotter is nydus.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9._-]*$
                          type: string
                        shim:
                          description: |-
                            The Kata shim that the class uses, such as qemu. Several classes may share one. The default is the
                            class's name without "kata-".
                          maxLength: 58
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        snapshotter:
                          description: |-
                            The containerd snapshotter for this class. The installer sets up "nydus" and "erofs"; any other must
                            already be on the node. The default is nydus for a class that pulls images inside the VM, and
                            devmapper for Firecracker.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9._-]*$
                          type: string
                        tolerations:
                          description: Tolerations that pods of this class are given.
                          items:
                            description: |-
                              The pod this Toleration is attached to tolerates any taint that matches
                              the triple <key,value,effect> using the matching operator <operator>.
                            properties:
                              effect:
                                description: Effect indicates the taint effect to
                                  match.
                                type: string
                              key:
                                description: Key is the taint key that the toleration
                                  applies to.
                                type: string
                              operator:
                                description: Operator represents a key's relationship
                                  to the value.
                                type: string
                              tolerationSeconds:
                                description: TolerationSeconds represents the period
                                  of time the toleration (which must be of effect
                                  NoExecute, otherwise this field is ignored) tolerates
                                  the taint.
                                format: int64
                                type: integer
                              value:
                                description: Value is the taint value the toleration
                                  matches to.
                                type: string
                            type: object
                          maxItems: 32
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 40
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  runtimeImage:
                    description: An image whose files under /opt/kata replace those
                      from payloadImage.
                    maxLength: 512
                    pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                    type: string
                  uninstallCmd:
                    description: The command that uninstalls a custom payload (see
                      installCmd).
                    items:
                      type: string
                    type: array
                  uninstallDoneLabel:
                    additionalProperties:
                      type: string
                    description: |-
                      The label (only one) that a custom payload (see installCmd) sets on a node after uninstalling. The
                      default is the key of installDoneLabel with the value "cleanup".
                    maxProperties: 1
                    type: object
                required:
                - payloadImage
                type: object
              crio:
                description: Settings for nodes that run CRI-O.
                properties:
                  subIDs:
                    description: |-
                      ID ranges for user namespaces. Setting any replaces /etc/subuid and /etc/subgid. Include one for the
                      user "containers", whose IDs CRI-O uses. Needs the MachineConfig method.
                    items:
                      description: SubIDRange is a range of subordinate user and group
                        IDs.
                      properties:
                        count:
                          description: The number of IDs. A pod takes 65536 by default.
                          format: int64
                          maximum: 4294967294
                          minimum: 1
                          type: integer
                        start:
                          description: The first ID. IDs below 65536 belong to the
                            host.
                          format: int64
                          maximum: 4294967294
                          minimum: 65536
                          type: integer
                        user:
                          description: The user that owns the range. The default is
                            "containers".
                          maxLength: 32
                          pattern: ^[a-z_][a-z0-9_-]*$
                          type: string
                      required:
                      - count
                      - start
                      type: object
                      x-kubernetes-validations:
                      - message: start + count must not exceed 4294967295
                        rule: self.start + self.count <= 4294967295
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: 'ID ranges must not overlap: start each at or after
                        the previous start + count'
                      rule: self.all(a, self.exists_one(b, a.start < b.start + b.count
                        && b.start < a.start + a.count))
                  workloads:
                    description: |-
                      Sets of CRI-O annotations that a pod may use if it carries the workload's
                      activation annotation.
                    items:
                      description: Workload is a CRI-O workload.
                      properties:
                        activationAnnotation:
                          description: The pod annotation whose presence activates
                            the workload.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        allowedAnnotations:
                          description: |-
                            The CRI-O annotations that such a pod may use, such as
                            io.kubernetes.cri-o.userns-mode. Only names that every supported CRI-O
                            knows are accepted, because an unknown one stops it from starting.
                          items:
                            enum:
                            - io.kubernetes.cri-o.userns-mode
                            - io.kubernetes.cri-o.Devices
                            - io.kubernetes.cri-o.ShmSize
                            - io.kubernetes.cri-o.UnifiedCgroup
                            - io.kubernetes.cri-o.cgroup2-mount-hierarchy-rw
                            - io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel
                            - io.containers.trace-syscall
                            - cpu-load-balancing.crio.io
                            - cpu-quota.crio.io
                            - irq-load-balancing.crio.io
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        name:
                          description: The workload's name in CRI-O's configuration.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - activationAnnotation
                      - allowedAnnotations
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              expectNodes:
                description: |-
                  Says that the selector may match no node yet, as with an autoscaled group that starts at zero. The
                  CcRuntime is then Ready with no nodes. On OpenShift, the MachineConfig and its pool are made in advance.
                type: boolean
              installMethod:
                description: |-
                  How the runtime is installed. MachineConfig reboots each node once per change. DaemonSet restarts
                  only the container runtime. Auto, the default, uses MachineConfig if the cluster has that API, as
                  OpenShift does.
                  In a takeover from the archived operator, Auto always uses DaemonSet. With External, the nodes get
                  Kata from an export or a baked image, and the operator only verifies, tests and labels them.
                enum:
                - Auto
                - MachineConfig
                - DaemonSet
                - External
                type: string
              installerImage:
                description: The image that holds the node installer. The default
                  is the operator's own.
                maxLength: 512
                pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                type: string
              openshift:
                description: Settings for the MachineConfig method.
                properties:
                  kernelArguments:
                    description: Kernel arguments for the nodes, such as kvm_intel.tdx=1.
                      The operator adds none of its own.
                    items:
                      maxLength: 256
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.,:=/@+-]*$
                      type: string
                    maxItems: 64
                    type: array
                  paused:
                    description: |-
                      Pauses (true) or releases (false) the pool that the operator made, and no other. If it is unset, that
                      pool is paused whenever the worker pool is. The operator may still pause it to pace a rollout, and
                      never lifts a pause that someone else put on the pool.
                    type: boolean
                  pool:
                    description: |-
                      An existing MachineConfigPool to install on. If ccNodeSelector is set, it must select every node of
                      the pool. By default the operator uses each node's current pool, and creates a new pool if only some
                      workers are selected.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  updateStrategy:
                    description: |-
                      How the MachineConfig method applies a change to an installed node. Reboot, the default, drains and
                      reboots it. RestartRuntime, on OpenShift 4.17 and later, restarts only CRI-O and the kubelet. A
                      first install, a removal and a change of kernel arguments, subIDs or installType always reboot.
                    enum:
                    - Reboot
                    - RestartRuntime
                    type: string
                type: object
              rollout:
                description: The pace of installs, upgrades and removals.
                properties:
                  abandonNodes:
                    description: Names of nodes to stop waiting for, or "*" for all.
                      Any installed files stay on them.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: set
                  acceptUpdate:
                    description: |-
                      Approves a change to the nodes that a newer operator proposes. Set it to the ID in the
                      UpdateAvailable condition.
                    maxLength: 128
                    type: string
                  approval:
                    description: |-
                      With Manual, an update stops after its trial, in which it runs beside the installed Kata. No node is
                      switched to it until approve names it. The default is Automatic.
                    enum:
                    - Automatic
                    - Manual
                    type: string
                  approve:
                    description: |-
                      Lets an update go on that waits for approval, or is held because a check that used to pass gives no
                      answer. Set it to the revision, as status.history names it. It has no effect on any other revision.
                    maxLength: 128
                    type: string
                  canary:
                    description: |-
                      Settings for canaries. A canary is a test pod that must start on a node before other pods can use
                      its class there.
                    properties:
                      command:
                        description: |-
                          A command for the canary to run. It passes if it exits with 0, or is still running after
                          timeoutSeconds.
                        items:
                          maxLength: 4096
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      disabled:
                        description: |-
                          Runs no test pods. A class is then available on a node as soon as its container runtime lists the
                          handler.
                        type: boolean
                      extraClasses:
                        description: |-
                          Classes to test that get no canary by default: GPU classes, which need a device, and kata-remote,
                          which rents a cloud VM.
                        items:
                          description: CanaryClass turns on the canary for one class.
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                x-kubernetes-int-or-string: true
                              description: 'The resources that its canary needs, such
                                as nvidia.com/pgpu: 1.'
                              type: object
                            name:
                              description: The class's name.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 40
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      image:
                        description: |-
                          The canary's image. The default is the installer's. It runs as user 65532,
                          with a read-only root filesystem.
                        maxLength: 512
                        pattern: ^([A-Za-z0-9][A-Za-z0-9._:/-]*(@sha256:[a-f0-9]{64})?)?$
                        type: string
                      timeoutSeconds:
                        description: How long a canary may take to start. The default
                          is 300.
                        format: int32
                        maximum: 3600
                        minimum: 10
                        type: integer
                    type: object
                  confirmRemoval:
                    description: |-
                      Confirms a selector change that removes the runtime from every installed node. Copy the value from
                      the condition whose reason is RemovalUnconfirmed.
                    maxLength: 128
                    type: string
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      How many nodes may change at once: a number, or a percentage of the selected nodes (rounded down,
                      but at least 1). The default is 1 for the DaemonSet method, the worker pool's value for a
                      MachineConfigPool that the operator creates, and all nodes for a custom payload (see
                      config.installCmd). Other pools use their own maxUnavailable.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of at least 1, or a percentage from
                        1% to 100%
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
                    - message: must be at most 2147483647; for all nodes at once,
                        give 100%
                      rule: type(self) != int || self <= 2147483647
                  onFailure:
                    description: |-
                      What to do if a new configuration (a revision) fails before it has worked on each kind of node.
                      Rollback, the default, restores what the nodes had before. Halt leaves the node as it is, for debugging.
                    enum:
                    - Rollback
                    - Halt
                    type: string
                  removalDelaySeconds:
                    description: |-
                      How long a node must stay unselected before the runtime is removed from it.
                      The default is 300. Deleting the CcRuntime is not delayed.
                    format: int32
                    maximum: 604800
                    minimum: 0
                    type: integer
                  restartTimeoutSeconds:
                    description: |-
                      With the DaemonSet method, how long to wait for a node's container runtime to restart before rolling
                      the change back. The default is 40. Raise it for slow or crowded nodes, but a node whose runtime
                      hangs then stays down that much longer.
                    format: int32
                    maximum: 300
                    minimum: 10
                    type: integer
                  retry:
                    description: |-
                      Set a new value, such as today's date, to retry failed nodes and rolled-back changes. While this is
                      set, the retry annotation has no effect.
                    maxLength: 128
                    type: string
                  skipPreflight:
                    description: |-
                      Skips checking the nodes and pulling the images before a change. A mistyped image is then found only
                      after a reboot. An update that can be tried beside the installed Kata is checked all the same.
                    type: boolean
                  windows:
                    description: |-
                      Maintenance windows in which reboots and runtime restarts may start. If empty, they may start at any
                      time. A MachineConfigPool that the operator did not create keeps updating after the window closes.
                    items:
                      description: Window is a recurring period in which nodes may
                        reboot or restart their runtime.
                      properties:
                        duration:
                          description: How long it stays open, such as 4h or 90m.
                          maxLength: 32
                          type: string
                        schedule:
                          description: When the window opens, as five cron fields,
                            such as "0 22 * * 1-5".
                          maxLength: 256
                          type: string
                        timeZone:
                          description: The IANA time zone of the schedule, such as
                            Europe/Berlin. The default is UTC.
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              runtimeName:
                description: 'The family of the runtime: kata (the default) or enclave-cc.'
                enum:
                - kata
                - enclave-cc
                type: string
              selinux:
                description: SELinux settings for the installed files.
                properties:
                  fileContexts:
                    description: Rules for files under /opt/kata, applied after the
                      built-in ones.
                    items:
                      description: FileContext gives an SELinux type to a file, or
                        to a directory and all below it.
                      properties:
                        path:
                          description: A plain path under /opt/kata, not a pattern.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a plain path under /opt/kata, such as
                              /opt/kata/libexec
                            rule: self.matches('^/opt/kata(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)*$')
                        type:
                          description: The SELinux type, such as bin_t.
                          maxLength: 128
                          pattern: ^[a-z][a-z0-9_]*_t$
                          type: string
                      required:
                      - path
                      - type
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                type: object
              startupTaints:
                description: |-
                  Keys of taints to remove from a node once its runtime is verified. Register new nodes with such a
                  taint to keep pods off them until then. A node that has one waits for no window and for no other node.
                items:
                  maxLength: 317
                  pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              suspend:
                description: |-
                  Stops the operator from changing anything, and pauses the MachineConfigPool that it created, if any.
                  Preflight checks, status updates and deletion still work.
                type: boolean
            required:
            - config
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the nodes have, what is happening, and what to do next.
            properties:
              attestation:
                description: |-
                  The initdata's digest, and the attestation results of each confidential class. It is present only if
                  spec.attestation is set.
                properties:
                  algorithm:
                    description: The digest's algorithm, such as sha256.
                    type: string
                  classes:
                    description: The confidential classes.
                    items:
                      description: ClassAttestation counts the nodes on which a confidential
                        class is available.
                      properties:
                        attested:
                          description: The number of nodes whose canary (test pod)
                            fetched canaryResource.
                          type: integer
                        defaultInitData:
                          description: The number of nodes that give pods the initdata
                            automatically.
                          type: integer
                        message:
                          description: Why the fetch failed, on one of the notAttested
                            nodes.
                          type: string
                        name:
                          description: The class's name.
                          type: string
                        needsAnnotation:
                          description: |-
                            The number of nodes on which pods need the initdata as an annotation. `ccruntime initdata --add-to`
                            adds it.
                          type: integer
                        notAttested:
                          description: The number of nodes whose canary (test pod)
                            failed to fetch canaryResource.
                          type: integer
                        reportedKernelCommandLine:
                          description: |-
                            The VM's kernel command line, as reported by a canary (test pod) of the current configuration. It
                            may be absent if it is the line that `ccruntime measure` computes. The cluster can forge it.
                          type: string
                      required:
                      - defaultInitData
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  initDataDigest:
                    description: The digest, in hex, of the initdata that spec.attestation
                      produces.
                    type: string
                required:
                - algorithm
                - initDataDigest
                type: object
              canaryNode:
                description: The node that gets a new configuration first. The others
                  wait until it works there.
                type: string
              classes:
                description: How many nodes can run pods of each class.
                items:
                  description: ClassStatus says how many nodes can run pods of a class.
                  properties:
                    message:
                      description: Why the class is unavailable, on one of those nodes.
                      type: string
                    name:
                      description: The class's name.
                      type: string
                    notProved:
                      description: |-
                        The number of ready nodes on which the class is untested, because it has no canary (test pod) or
                        none could be tried.
                      type: integer
                    ready:
                      description: |-
                        The number of nodes that can run pods of the class: they have it, match its RuntimeClass's node
                        selector, and are large enough for its overhead.
                      type: integer
                    unavailable:
                      description: |-
                        The number of nodes that cannot run the class: the runtime's image or the hardware does not support
                        it, its canary (test pod) failed, or its node selector or overhead rules the node out.
                      type: integer
                  required:
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: |-
                  Ready is True when every selected node is installed, and each class's canary (test pod) has started
                  there or could not be tried. Reconciling is present while work is in progress. Stalled is present
                  while you must act. UpdateAvailable is present while a newer operator needs your approval to reboot
                  the nodes. Attested is present if attestation.canaryResource is set, and is True once every canary
                  has fetched it. PoolPaused is present while the operator keeps its own MachineConfigPool paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              customPayload:
                description: True if payloadImage installs itself with its own commands
                  (see spec.config.installCmd).
                type: boolean
              doneLabels:
                description: |-
                  The keys of the installDoneLabel labels that the operator has put on nodes, kept so that it can
                  remove them.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              features:
                description: How many installed nodes have each runtime or hardware
                  feature.
                items:
                  description: FeatureStatus counts the nodes that have and lack one
                    feature.
                  properties:
                    name:
                      description: The feature, as in the node label feature.ccruntime.confidentialcontainers.org/<name>.
                      type: string
                    supported:
                      description: The number of nodes that have it.
                      type: integer
                    unknown:
                      description: The number of nodes that could not tell.
                      type: integer
                    unsupported:
                      description: The number of nodes that lack it.
                      type: integer
                  required:
                  - name
                  - supported
                  - unknown
                  - unsupported
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              history:
                description: The recent revisions (versions of the nodes' configuration),
                  newest first.
                items:
                  description: 'RevisionStatus describes a revision: one version of
                    the nodes'' configuration.'
                  properties:
                    config:
                      description: The digest of its MachineConfig, if it has one.
                      type: string
                    failure:
                      description: Where and how it failed.
                      properties:
                        attempt:
                          description: |-
                            A hash of the retry annotation and of the settings that count as a retry. When it changes, the
                            revision is tried again.
                          type: string
                        message:
                          description: The cause.
                          type: string
                        node:
                          description: The node on which it failed.
                          type: string
                        reason:
                          description: The node's reason at that time.
                          type: string
                      required:
                      - attempt
                      - message
                      - node
                      - reason
                      type: object
                    inputs:
                      description: A hash of the spec's fields that asked for it.
                        It tells an edit from a newer operator's defaults.
                      type: string
                    outcome:
                      description: |-
                        Untested at first. Good once it has worked on each kind of node. Failed if it failed before that.
                        NotProved if it reached every node, but no canary (test pod) could be tried.
                      type: string
                    payload:
                      description: The image that holds this revision's runtime.
                      type: string
                    revision:
                      description: The hash that identifies this configuration.
                      type: string
                    time:
                      description: When its rollout began.
                      format: date-time
                      type: string
                  required:
                  - outcome
                  - revision
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              installMethod:
                description: 'The method in use: MachineConfig or DaemonSet.'
                enum:
                - Auto
                - MachineConfig
                - DaemonSet
                - External
                type: string
              installationStatus:
                description: The selected nodes, grouped by install progress.
                properties:
                  completed:
                    description: Nodes that are installed.
                    properties:
                      completedNodesCount:
                        description: The number of nodes.
                        type: integer
                      completedNodesList:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  failed:
                    description: Nodes that failed or are blocked.
                    properties:
                      failedNodesCount:
                        description: The number of nodes.
                        type: integer
                      failedNodesList:
                        description: Their names and errors.
                        items:
                          description: FailedNode is a node and what is wrong with
                            it.
                          properties:
                            error:
                              description: The cause and the next step.
                              type: string
                            name:
                              description: The node's name.
                              type: string
                          required:
                          - error
                          - name
                          type: object
                        type: array
                    type: object
                  inProgress:
                    description: Nodes that are waiting or being installed.
                    properties:
                      binariesInstallNodesList:
                        description: Their names.
                        items:
                          type: string
                        type: array
                      inProgressNodesCount:
                        description: The number of nodes.
                        type: integer
                    type: object
                type: object
              lastRetry:
                description: |-
                  The last value of the retry annotation. It is kept so that removing the annotation does not start a
                  retry.
                type: string
              nextWindow:
                description: When the next maintenance window opens. It is absent
                  while one is open, or if there are none.
                format: date-time
                type: string
              observedGeneration:
                description: |-
                  The generation of the spec that this status describes. It is -1 until the operator has seen the
                  object, so that tools do not report a new object as healthy.
                format: int64
                type: integer
              observedRequests:
                description: |-
                  A hash of the annotations, such as retry and approve, that this status takes into account. Setting one
                  does not change the generation.
                type: string
              payloadPin:
                description: |-
                  The digest that payloadImage's tag resolved to on the first node. Later nodes, and a rollback, get
                  the same digest.
                properties:
                  image:
                    description: The image as the spec names it.
                    type: string
                  pinned:
                    description: The same image by digest.
                    type: string
                required:
                - image
                - pinned
                type: object
              placement:
                description: The MachineConfigPools that the runtime is installed
                  on.
                properties:
                  basis:
                    description: |-
                      A hash of the spec fields that decided which pools to use. Until they change, no node is moved
                      between the worker pool and the operator's pool.
                    type: string
                  pools:
                    description: The pools.
                    items:
                      description: PoolStatus is one MachineConfigPool that the runtime
                        is installed on.
                      properties:
                        installed:
                          description: The number of those nodes that are installed
                            and verified.
                          type: integer
                        name:
                          description: The pool's name.
                          type: string
                        nodes:
                          description: The number of selected nodes that belong in
                            the pool.
                          type: integer
                        owned:
                          description: True for a pool that the operator made and
                            will delete.
                          type: boolean
                        role:
                          description: The role label of the MachineConfig that applies
                            to the pool.
                          type: string
                      required:
                      - installed
                      - name
                      - nodes
                      - role
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - basis
                type: object
              revision:
                description: 'The current revision: a hash of the configuration that
                  every node should have.'
                type: string
              runtimeClass:
                description: The names of the runtime classes, joined by commas.
                type: string
              runtimeName:
                description: The family of the runtime.
                enum:
                - kata
                - enclave-cc
                type: string
              selection:
                description: How the nodes are selected.
                properties:
                  basis:
                    description: A hash of the selector and the pool in use.
                    type: string
                  besideSandboxedContainers:
                    description: |-
                      True if the selector may take in nodes of OpenShift sandboxed containers. It is false for a selector
                      from a release that left those nodes out, until it is edited or spec.adopt is set.
                    type: boolean
                  default:
                    description: |-
                      The rule chosen because ccNodeSelector is unset: Workers for nodes with a worker label, or Untainted
                      for every Linux node without a control-plane taint.
                    type: string
                  hasMatched:
                    description: True once the selector has matched a node, and for
                      as long as nodes stop matching only by leaving the cluster.
                    type: boolean
                required:
                - basis
                type: object
              totalNodesCount:
                description: The number of selected nodes.
                type: integer
              trial:
                description: How far an update has been tried beside the installed
                  Kata. It is present until every node has it.
                properties:
                  nodes:
                    description: How many nodes try it before they get it.
                    type: integer
                  revision:
                    description: The revision of the update.
                    type: string
                  runtimeClasses:
                    description: The RuntimeClasses with which you can run your own
                      pods on the update.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  skipped:
                    description: How many nodes cannot try it. Their canaries run
                      after the switch.
                    type: integer
                  skippedBecause:
                    description: Why the first of those cannot.
                    type: string
                  staged:
                    description: How many of those have its files.
                    type: integer
                  tried:
                    description: How many of those have run its canaries, with none
                      failing.
                    type: integer
                required:
                - nodes
                - revision
                - staged
                - tried
                type: object
              unInstallationStatus:
                description: The nodes that the runtime is being removed from.
                properties:
                  completed:
                    description: Nodes that are clean, while the CcRuntime is being
                      deleted.
                    properties:
                      completedNodesCount:
                        description: The number of nodes.
                        type: integer
                      completedNodesList:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  failed:
                    description: Nodes whose removal failed or is blocked.
                    properties:
                      failedNodesCount:
                        description: The number of nodes.
                        type: integer
                      failedNodesList:
                        description: Their names and errors.
                        items:
                          description: FailedNode is a node and what is wrong with
                            it.
                          properties:
                            error:
                              description: The cause and the next step.
                              type: string
                            name:
                              description: The node's name.
                              type: string
                          required:
                          - error
                          - name
                          type: object
                        type: array
                    type: object
                  inProgress:
                    description: Nodes that are waiting or being cleaned.
                    properties:
                      binariesUninstallNodesList:
                        description: Their names.
                        items:
                          type: string
                        type: array
                      inProgressNodesCount:
                        description: The number of nodes.
                        type: integer
                    type: object
                type: object
              upgradeStatus:
                description: Always empty. Upgrades show in installationStatus.
                type: object
              warnings:
                description: Problems that do not stop the install, but that you should
                  look at.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'spec.config.runtimeClasses[].pulltype: use guest-pull, or leave
            it empty'
          rule: has(self.status) || ((!(has(self.spec.config.runtimeClasses)) || self.spec.config.runtimeClasses.all(x,
            !has(x.pulltype) || x.pulltype == '' || x.pulltype == 'guest-pull')) ||
            !((!has(self.spec.config.installCmd) || self.spec.config.installCmd ==
            ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'install']) && (!has(self.spec.config.uninstallCmd)
            || self.spec.config.uninstallCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'cleanup']) && (!has(self.spec.config.cleanupCmd) || self.spec.config.cleanupCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'reset']) && (!((has(self.spec.config.preInstall)
            && has(self.spec.config.preInstall.image)) && size(self.spec.config.preInstall.image)
            > 0) || !has(self.spec.config.preInstall.cmd) && self.spec.config.preInstall.image.contains('/reqs-payload:'))
            && (!((has(self.spec.config.postUninstall) && has(self.spec.config.postUninstall.image))
            && size(self.spec.config.postUninstall.image) > 0) || !has(self.spec.config.postUninstall.cmd)
            && self.spec.config.postUninstall.image.contains('/reqs-payload:'))))
        - message: 'spec.config.runtimeClasses[].pulltype: use guest-pull, or leave
            it empty'
          rule: ((!(has(self.spec.config.runtimeClasses)) || self.spec.config.runtimeClasses.all(x,
            !has(x.pulltype) || x.pulltype == '' || x.pulltype == 'guest-pull')) ||
            !((!has(self.spec.config.installCmd) || self.spec.config.installCmd ==
            ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'install']) && (!has(self.spec.config.uninstallCmd)
            || self.spec.config.uninstallCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'cleanup']) && (!has(self.spec.config.cleanupCmd) || self.spec.config.cleanupCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'reset']) && (!((has(self.spec.config.preInstall)
            && has(self.spec.config.preInstall.image)) && size(self.spec.config.preInstall.image)
            > 0) || !has(self.spec.config.preInstall.cmd) && self.spec.config.preInstall.image.contains('/reqs-payload:'))
            && (!((has(self.spec.config.postUninstall) && has(self.spec.config.postUninstall.image))
            && size(self.spec.config.postUninstall.image) > 0) || !has(self.spec.config.postUninstall.cmd)
            && self.spec.config.postUninstall.image.contains('/reqs-payload:'))))
            || !((!(has(oldSelf.spec.config.runtimeClasses)) || oldSelf.spec.config.runtimeClasses.all(x,
            !has(x.pulltype) || x.pulltype == '' || x.pulltype == 'guest-pull')) ||
            !((!has(oldSelf.spec.config.installCmd) || oldSelf.spec.config.installCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'install']) && (!has(oldSelf.spec.config.uninstallCmd)
            || oldSelf.spec.config.uninstallCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'cleanup']) && (!has(oldSelf.spec.config.cleanupCmd) || oldSelf.spec.config.cleanupCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'reset']) && (!((has(oldSelf.spec.config.preInstall)
            && has(oldSelf.spec.config.preInstall.image)) && size(oldSelf.spec.config.preInstall.image)
            > 0) || !has(oldSelf.spec.config.preInstall.cmd) && oldSelf.spec.config.preInstall.image.contains('/reqs-payload:'))
            && (!((has(oldSelf.spec.config.postUninstall) && has(oldSelf.spec.config.postUninstall.image))
            && size(oldSelf.spec.config.postUninstall.image) > 0) || !has(oldSelf.spec.config.postUninstall.cmd)
            && oldSelf.spec.config.postUninstall.image.contains('/reqs-payload:'))))
        - message: 'spec.config.runtimeClasses[].name: must start with kata-, as in
            kata-qemu'
          rule: has(self.status) || ((!(has(self.spec.config.runtimeClasses)) || self.spec.config.runtimeClasses.all(x,
            x.name.startsWith('kata-'))) || !((!has(self.spec.config.installCmd) ||
            self.spec.config.installCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'install']) && (!has(self.spec.config.uninstallCmd) || self.spec.config.uninstallCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'cleanup']) && (!has(self.spec.config.cleanupCmd)
            || self.spec.config.cleanupCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'reset']) && (!((has(self.spec.config.preInstall) && has(self.spec.config.preInstall.image))
            && size(self.spec.config.preInstall.image) > 0) || !has(self.spec.config.preInstall.cmd)
            && self.spec.config.preInstall.image.contains('/reqs-payload:')) && (!((has(self.spec.config.postUninstall)
            && has(self.spec.config.postUninstall.image)) && size(self.spec.config.postUninstall.image)
            > 0) || !has(self.spec.config.postUninstall.cmd) && self.spec.config.postUninstall.image.contains('/reqs-payload:'))))
        - message: 'spec.config.runtimeClasses[].name: must start with kata-, as in
            kata-qemu'
          rule: ((!(has(self.spec.config.runtimeClasses)) || self.spec.config.runtimeClasses.all(x,
            x.name.startsWith('kata-'))) || !((!has(self.spec.config.installCmd) ||
            self.spec.config.installCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'install']) && (!has(self.spec.config.uninstallCmd) || self.spec.config.uninstallCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'cleanup']) && (!has(self.spec.config.cleanupCmd)
            || self.spec.config.cleanupCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'reset']) && (!((has(self.spec.config.preInstall) && has(self.spec.config.preInstall.image))
            && size(self.spec.config.preInstall.image) > 0) || !has(self.spec.config.preInstall.cmd)
            && self.spec.config.preInstall.image.contains('/reqs-payload:')) && (!((has(self.spec.config.postUninstall)
            && has(self.spec.config.postUninstall.image)) && size(self.spec.config.postUninstall.image)
            > 0) || !has(self.spec.config.postUninstall.cmd) && self.spec.config.postUninstall.image.contains('/reqs-payload:'))))
            || !((!(has(oldSelf.spec.config.runtimeClasses)) || oldSelf.spec.config.runtimeClasses.all(x,
            x.name.startsWith('kata-'))) || !((!has(oldSelf.spec.config.installCmd)
            || oldSelf.spec.config.installCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'install']) && (!has(oldSelf.spec.config.uninstallCmd) || oldSelf.spec.config.uninstallCmd
            == ['/opt/kata-artifacts/scripts/kata-deploy.sh', 'cleanup']) && (!has(oldSelf.spec.config.cleanupCmd)
            || oldSelf.spec.config.cleanupCmd == ['/opt/kata-artifacts/scripts/kata-deploy.sh',
            'reset']) && (!((has(oldSelf.spec.config.preInstall) && has(oldSelf.spec.config.preInstall.image))
            && size(oldSelf.spec.config.preInstall.image) > 0) || !has(oldSelf.spec.config.preInstall.cmd)
            && oldSelf.spec.config.preInstall.image.contains('/reqs-payload:')) &&
            (!((has(oldSelf.spec.config.postUninstall) && has(oldSelf.spec.config.postUninstall.image))
            && size(oldSelf.spec.config.postUninstall.image) > 0) || !has(oldSelf.spec.config.postUninstall.cmd)
            && oldSelf.spec.config.postUninstall.image.contains('/reqs-payload:'))))
        - message: 'spec.config.defaultRuntimeClassName: is not among the classes:
            add it to runtimeClasses, or name one of those'
          rule: 'has(self.status) || (!((has(self.spec.config.defaultRuntimeClassName))
            && size(self.spec.config.defaultRuntimeClassName) > 0) || (((has(self.spec.config.runtimeClasses))
            && size(self.spec.config.runtimeClasses) > 0) ? self.spec.config.runtimeClasses.exists(c,
            c.name == self.spec.config.defaultRuntimeClassName) : ((has(self.spec.config.runtimeClassNames))
            && size(self.spec.config.runtimeClassNames) > 0) ? self.spec.config.defaultRuntimeClassName
            in self.spec.config.runtimeClassNames : self.spec.config.defaultRuntimeClassName
            == ''kata-qemu'' || !((!has(self.spec.config.installCmd) || self.spec.config.installCmd
            == [''/opt/kata-artifacts/scripts/kata-deploy.sh'', ''install'']) && (!has(self.spec.config.uninstallCmd)
            || self.spec.config.uninstallCmd == [''/opt/kata-artifacts/scripts/kata-deploy.sh'',
            ''cleanup'']) && (!has(self.spec.config.cleanupCmd) || self.spec.config.cleanupCmd
            == [''/opt/kata-artifacts/scripts/kata-deploy.sh'', ''reset'']) && (!((has(self.spec.config.preInstall)
            && has(self.spec.config.preInstall.image)) && size(self.spec.config.preInstall.image)
            > 0) || !has(self.spec.config.preInstall.cmd) && self.spec.config.preInstall.image.contains(''/reqs-payload:''))
            && (!((has(self.spec.config.postUninstall) && has(self.spec.config.postUninstall.image))
            && size(self.spec.config.postUninstall.image) > 0) || !has(self.spec.config.postUninstall.cmd)
            && self.spec.config.postUninstall.image.contains(''/reqs-payload:'')))))'
        - message: 'spec.config.defaultRuntimeClassName: is not among the classes:
            add it to runtimeClasses, or name one of those'
          rule: '(!((has(self.spec.config.defaultRuntimeClassName)) && size(self.spec.config.defaultRuntimeClassName)
            > 0) || (((has(self.spec.config.runtimeClasses)) && size(self.spec.config.runtimeClasses)
            > 0) ? self.spec.config.runtimeClasses.exists(c, c.name == self.spec.config.defaultRuntimeClassName)
            : ((has(self.spec.config.runtimeClassNames)) && size(self.spec.config.runtimeClassNames)
            > 0) ? self.spec.config.defaultRuntimeClassName in self.spec.config.runtimeClassNames
            : self.spec.config.defaultRuntimeClassName == ''kata-qemu'' || !((!has(self.spec.config.installCmd)
            || self.spec.config.installCmd == [''/opt/kata-artifacts/scripts/kata-deploy.sh'',
            ''install'']) && (!has(self.spec.config.uninstallCmd) || self.spec.config.uninstallCmd
            == [''/opt/kata-artifacts/scripts/kata-deploy.sh'', ''cleanup'']) && (!has(self.spec.config.cleanupCmd)
            || self.spec.config.cleanupCmd == [''/opt/kata-artifacts/scripts/kata-deploy.sh'',
            ''reset'']) && (!((has(self.spec.config.preInstall) && has(self.spec.config.preInstall.image))
            && size(self.spec.config.preInstall.image) > 0) || !has(self.spec.config.preInstall.cmd)
            && self.spec.config.preInstall.image.contains(''/reqs-payload:'')) &&
            (!((has(self.spec.config.postUninstall) && has(self.spec.config.postUninstall.image))
            && size(self.spec.config.postUninstall.image) > 0) || !has(self.spec.config.postUninstall.cmd)
            && self.spec.config.postUninstall.image.contains(''/reqs-payload:'')))))
            || !(!((has(oldSelf.spec.config.defaultRuntimeClassName)) && size(oldSelf.spec.config.defaultRuntimeClassName)
            > 0) || (((has(oldSelf.spec.config.runtimeClasses)) && size(oldSelf.spec.config.runtimeClasses)
            > 0) ? oldSelf.spec.config.runtimeClasses.exists(c, c.name == oldSelf.spec.config.defaultRuntimeClassName)
            : ((has(oldSelf.spec.config.runtimeClassNames)) && size(oldSelf.spec.config.runtimeClassNames)
            > 0) ? oldSelf.spec.config.defaultRuntimeClassName in oldSelf.spec.config.runtimeClassNames
            : oldSelf.spec.config.defaultRuntimeClassName == ''kata-qemu'' || !((!has(oldSelf.spec.config.installCmd)
            || oldSelf.spec.config.installCmd == [''/opt/kata-artifacts/scripts/kata-deploy.sh'',
            ''install'']) && (!has(oldSelf.spec.config.uninstallCmd) || oldSelf.spec.config.uninstallCmd
            == [''/opt/kata-artifacts/scripts/kata-deploy.sh'', ''cleanup'']) && (!has(oldSelf.spec.config.cleanupCmd)
            || oldSelf.spec.config.cleanupCmd == [''/opt/kata-artifacts/scripts/kata-deploy.sh'',
            ''reset'']) && (!((has(oldSelf.spec.config.preInstall) && has(oldSelf.spec.config.preInstall.image))
            && size(oldSelf.spec.config.preInstall.image) > 0) || !has(oldSelf.spec.config.preInstall.cmd)
            && oldSelf.spec.config.preInstall.image.contains(''/reqs-payload:''))
            && (!((has(oldSelf.spec.config.postUninstall) && has(oldSelf.spec.config.postUninstall.image))
            && size(oldSelf.spec.config.postUninstall.image) > 0) || !has(oldSelf.spec.config.postUninstall.cmd)
            && oldSelf.spec.config.postUninstall.image.contains(''/reqs-payload:'')))))'
        - message: 'spec.config.installCmd: enclave-cc installs itself: give its payload''s
            own command'
          rule: has(self.status) || (!has(self.spec.runtimeName) || self.spec.runtimeName
            != 'enclave-cc' || ((has(self.spec.config.installCmd)) && size(self.spec.config.installCmd)
            > 0))
        - message: 'spec.config.installCmd: enclave-cc installs itself: give its payload''s
            own command'
          rule: (!has(self.spec.runtimeName) || self.spec.runtimeName != 'enclave-cc'
            || ((has(self.spec.config.installCmd)) && size(self.spec.config.installCmd)
            > 0)) || !(!has(oldSelf.spec.runtimeName) || oldSelf.spec.runtimeName
            != 'enclave-cc' || ((has(oldSelf.spec.config.installCmd)) && size(oldSelf.spec.config.installCmd)
            > 0))
        - message: 'spec.config.runtimeImage: cannot replace the files of the OS image:
            remove it, or set installType to bundle'
          rule: has(self.status) || (!(has(self.spec.config.installType) && self.spec.config.installType
            == 'osnative') || !((has(self.spec.config.runtimeImage)) && size(self.spec.config.runtimeImage)
            > 0))
        - message: 'spec.config.runtimeImage: cannot replace the files of the OS image:
            remove it, or set installType to bundle'
          rule: (!(has(self.spec.config.installType) && self.spec.config.installType
            == 'osnative') || !((has(self.spec.config.runtimeImage)) && size(self.spec.config.runtimeImage)
            > 0)) || !(!(has(oldSelf.spec.config.installType) && oldSelf.spec.config.installType
            == 'osnative') || !((has(oldSelf.spec.config.runtimeImage)) && size(oldSelf.spec.config.runtimeImage)
            > 0))
        - message: 'spec.installMethod: openshift.pool, openshift.kernelArguments,
            crio.subIDs and installType osnative need a MachineConfig: remove them,
            or set this to MachineConfig'
          rule: has(self.status) || (!has(self.spec.installMethod) || self.spec.installMethod
            != 'DaemonSet' || !(((has(self.spec.openshift) && has(self.spec.openshift.pool))
            && size(self.spec.openshift.pool) > 0) || ((has(self.spec.openshift) &&
            has(self.spec.openshift.kernelArguments)) && size(self.spec.openshift.kernelArguments)
            > 0) || ((has(self.spec.crio) && has(self.spec.crio.subIDs)) && size(self.spec.crio.subIDs)
            > 0) || (has(self.spec.config.installType) && self.spec.config.installType
            == 'osnative')))
        - message: 'spec.installMethod: openshift.pool, openshift.kernelArguments,
            crio.subIDs and installType osnative need a MachineConfig: remove them,
            or set this to MachineConfig'
          rule: (!has(self.spec.installMethod) || self.spec.installMethod != 'DaemonSet'
            || !(((has(self.spec.openshift) && has(self.spec.openshift.pool)) && size(self.spec.openshift.pool)
            > 0) || ((has(self.spec.openshift) && has(self.spec.openshift.kernelArguments))
            && size(self.spec.openshift.kernelArguments) > 0) || ((has(self.spec.crio)
            && has(self.spec.crio.subIDs)) && size(self.spec.crio.subIDs) > 0) ||
            (has(self.spec.config.installType) && self.spec.config.installType ==
            'osnative'))) || !(!has(oldSelf.spec.installMethod) || oldSelf.spec.installMethod
            != 'DaemonSet' || !(((has(oldSelf.spec.openshift) && has(oldSelf.spec.openshift.pool))
            && size(oldSelf.spec.openshift.pool) > 0) || ((has(oldSelf.spec.openshift)
            && has(oldSelf.spec.openshift.kernelArguments)) && size(oldSelf.spec.openshift.kernelArguments)
            > 0) || ((has(oldSelf.spec.crio) && has(oldSelf.spec.crio.subIDs)) &&
            size(oldSelf.spec.crio.subIDs) > 0) || (has(oldSelf.spec.config.installType)
            && oldSelf.spec.config.installType == 'osnative')))
        - message: 'spec.openshift.kernelArguments: boot, init, ostree, root, systemd.unit
            and selinux=0 could keep the nodes from booting: remove them'
          rule: has(self.status) || ((!(has(self.spec.openshift) && has(self.spec.openshift.kernelArguments))
            || self.spec.openshift.kernelArguments.all(x, !x.matches('^((boot|init|ostree|root|systemd[.]unit)(=.*)?|selinux=0)$'))))
        - message: 'spec.openshift.kernelArguments: boot, init, ostree, root, systemd.unit
            and selinux=0 could keep the nodes from booting: remove them'
          rule: ((!(has(self.spec.openshift) && has(self.spec.openshift.kernelArguments))
            || self.spec.openshift.kernelArguments.all(x, !x.matches('^((boot|init|ostree|root|systemd[.]unit)(=.*)?|selinux=0)$'))))
            || !((!(has(oldSelf.spec.openshift) && has(oldSelf.spec.openshift.kernelArguments))
            || oldSelf.spec.openshift.kernelArguments.all(x, !x.matches('^((boot|init|ostree|root|systemd[.]unit)(=.*)?|selinux=0)$'))))
        - message: 'spec.crio.subIDs: has no range for the user containers, which
            CRI-O needs: add one, such as start 200000 and count 16000000'
          rule: has(self.status) || (!((has(self.spec.crio) && has(self.spec.crio.subIDs))
            && size(self.spec.crio.subIDs) > 0) || self.spec.crio.subIDs.exists(x,
            !has(x.user) || x.user == 'containers'))
        - message: 'spec.crio.subIDs: has no range for the user containers, which
            CRI-O needs: add one, such as start 200000 and count 16000000'
          rule: (!((has(self.spec.crio) && has(self.spec.crio.subIDs)) && size(self.spec.crio.subIDs)
            > 0) || self.spec.crio.subIDs.exists(x, !has(x.user) || x.user == 'containers'))
            || !(!((has(oldSelf.spec.crio) && has(oldSelf.spec.crio.subIDs)) && size(oldSelf.spec.crio.subIDs)
            > 0) || oldSelf.spec.crio.subIDs.exists(x, !has(x.user) || x.user == 'containers'))
        - message: 'spec.crio.workloads[].activationAnnotation: two workloads have
            the same one: give each its own'
          rule: has(self.status) || ((!(has(self.spec.crio) && has(self.spec.crio.workloads))
            || self.spec.crio.workloads.all(x, self.spec.crio.workloads.exists_one(y,
            y.activationAnnotation == x.activationAnnotation))))
        - message: 'spec.crio.workloads[].activationAnnotation: two workloads have
            the same one: give each its own'
          rule: ((!(has(self.spec.crio) && has(self.spec.crio.workloads)) || self.spec.crio.workloads.all(x,
            self.spec.crio.workloads.exists_one(y, y.activationAnnotation == x.activationAnnotation))))
            || !((!(has(oldSelf.spec.crio) && has(oldSelf.spec.crio.workloads)) ||
            oldSelf.spec.crio.workloads.all(x, oldSelf.spec.crio.workloads.exists_one(y,
            y.activationAnnotation == x.activationAnnotation))))
        - message: 'spec.startupTaints: Kubernetes'' own taints must not be lifted:
            use a key of your own, such as example.com/kata-not-ready'
          rule: has(self.status) || ((!(has(self.spec.startupTaints)) || self.spec.startupTaints.all(x,
            !x.startsWith('node.kubernetes.io/') && !x.startsWith('node-role.kubernetes.io/'))))
        - message: 'spec.startupTaints: Kubernetes'' own taints must not be lifted:
            use a key of your own, such as example.com/kata-not-ready'
          rule: ((!(has(self.spec.startupTaints)) || self.spec.startupTaints.all(x,
            !x.startsWith('node.kubernetes.io/') && !x.startsWith('node-role.kubernetes.io/'))))
            || !((!(has(oldSelf.spec.startupTaints)) || oldSelf.spec.startupTaints.all(x,
            !x.startsWith('node.kubernetes.io/') && !x.startsWith('node-role.kubernetes.io/'))))
        - message: 'spec.ccTolerations: give the operator Equal with a key, or Exists
            with no value; give the effect NoSchedule, PreferNoSchedule or NoExecute;
            give tolerationSeconds only with NoExecute'
          rule: 'has(self.status) || ((!has(self.spec.ccTolerations) || self.spec.ccTolerations.all(t,
            (has(t.operator) && t.operator == ''Exists'' ? !has(t.value) || t.value
            == '''' : (!has(t.operator) || t.operator == '''' || t.operator == ''Equal'')
            && has(t.key) && t.key != '''') && (has(t.effect) && t.effect == ''NoExecute''
            || !has(t.tolerationSeconds) && (!has(t.effect) || t.effect == '''' ||
            t.effect == ''NoSchedule'' || t.effect == ''PreferNoSchedule'')))))'
        - message: 'spec.ccTolerations: give the operator Equal with a key, or Exists
            with no value; give the effect NoSchedule, PreferNoSchedule or NoExecute;
            give tolerationSeconds only with NoExecute'
          rule: '((!has(self.spec.ccTolerations) || self.spec.ccTolerations.all(t,
            (has(t.operator) && t.operator == ''Exists'' ? !has(t.value) || t.value
            == '''' : (!has(t.operator) || t.operator == '''' || t.operator == ''Equal'')
            && has(t.key) && t.key != '''') && (has(t.effect) && t.effect == ''NoExecute''
            || !has(t.tolerationSeconds) && (!has(t.effect) || t.effect == '''' ||
            t.effect == ''NoSchedule'' || t.effect == ''PreferNoSchedule''))))) ||
            !((!has(oldSelf.spec.ccTolerations) || oldSelf.spec.ccTolerations.all(t,
            (has(t.operator) && t.operator == ''Exists'' ? !has(t.value) || t.value
            == '''' : (!has(t.operator) || t.operator == '''' || t.operator == ''Equal'')
            && has(t.key) && t.key != '''') && (has(t.effect) && t.effect == ''NoExecute''
            || !has(t.tolerationSeconds) && (!has(t.effect) || t.effect == '''' ||
            t.effect == ''NoSchedule'' || t.effect == ''PreferNoSchedule'')))))'
        - message: 'spec.config.runtimeClasses[].tolerations: give the operator Equal
            with a key, or Exists with no value; give the effect NoSchedule, PreferNoSchedule
            or NoExecute; give tolerationSeconds only with NoExecute'
          rule: 'has(self.status) || ((!(has(self.spec.config.runtimeClasses)) ||
            self.spec.config.runtimeClasses.all(x, (!has(x.tolerations) || x.tolerations.all(t,
            (has(t.operator) && t.operator == ''Exists'' ? !has(t.value) || t.value
            == '''' : (!has(t.operator) || t.operator == '''' || t.operator == ''Equal'')
            && has(t.key) && t.key != '''') && (has(t.effect) && t.effect == ''NoExecute''
            || !has(t.tolerationSeconds) && (!has(t.effect) || t.effect == '''' ||
            t.effect == ''NoSchedule'' || t.effect == ''PreferNoSchedule'')))))))'
        - message: 'spec.config.runtimeClasses[].tolerations: give the operator Equal
            with a key, or Exists with no value; give the effect NoSchedule, PreferNoSchedule
            or NoExecute; give tolerationSeconds only with NoExecute'
          rule: '((!(has(self.spec.config.runtimeClasses)) || self.spec.config.runtimeClasses.all(x,
            (!has(x.tolerations) || x.tolerations.all(t, (has(t.operator) && t.operator
            == ''Exists'' ? !has(t.value) || t.value == '''' : (!has(t.operator) ||
            t.operator == '''' || t.operator == ''Equal'') && has(t.key) && t.key
            != '''') && (has(t.effect) && t.effect == ''NoExecute'' || !has(t.tolerationSeconds)
            && (!has(t.effect) || t.effect == '''' || t.effect == ''NoSchedule'' ||
            t.effect == ''PreferNoSchedule''))))))) || !((!(has(oldSelf.spec.config.runtimeClasses))
            || oldSelf.spec.config.runtimeClasses.all(x, (!has(x.tolerations) || x.tolerations.all(t,
            (has(t.operator) && t.operator == ''Exists'' ? !has(t.value) || t.value
            == '''' : (!has(t.operator) || t.operator == '''' || t.operator == ''Equal'')
            && has(t.key) && t.key != '''') && (has(t.effect) && t.effect == ''NoExecute''
            || !has(t.tolerationSeconds) && (!has(t.effect) || t.effect == '''' ||
            t.effect == ''NoSchedule'' || t.effect == ''PreferNoSchedule'')))))))'
        - message: 'spec.ccNodeSelector.matchExpressions: give the operator In or
            NotIn with values, or Exists or DoesNotExist with none'
          rule: 'has(self.status) || ((!(has(self.spec.ccNodeSelector) && has(self.spec.ccNodeSelector.matchExpressions))
            || self.spec.ccNodeSelector.matchExpressions.all(x, has(x.values) && size(x.values)
            > 0 ? x.operator == ''In'' || x.operator == ''NotIn'' : x.operator ==
            ''Exists'' || x.operator == ''DoesNotExist'')))'
        - message: 'spec.ccNodeSelector.matchExpressions: give the operator In or
            NotIn with values, or Exists or DoesNotExist with none'
          rule: '((!(has(self.spec.ccNodeSelector) && has(self.spec.ccNodeSelector.matchExpressions))
            || self.spec.ccNodeSelector.matchExpressions.all(x, has(x.values) && size(x.values)
            > 0 ? x.operator == ''In'' || x.operator == ''NotIn'' : x.operator ==
            ''Exists'' || x.operator == ''DoesNotExist''))) || !((!(has(oldSelf.spec.ccNodeSelector)
            && has(oldSelf.spec.ccNodeSelector.matchExpressions)) || oldSelf.spec.ccNodeSelector.matchExpressions.all(x,
            has(x.values) && size(x.values) > 0 ? x.operator == ''In'' || x.operator
            == ''NotIn'' : x.operator == ''Exists'' || x.operator == ''DoesNotExist'')))'
        - message: 'spec.rollout.windows[].schedule: give minute, hour, day, month
            and weekday, such as "0 22 * * 1-5"; a time zone goes in timeZone'
          rule: has(self.status) || ((!(has(self.spec.rollout) && has(self.spec.rollout.windows))
            || self.spec.rollout.windows.all(x, x.schedule.matches('^[[:space:]]*([^[:space:]=]+[[:space:]]+){4}[^[:space:]]+[[:space:]]*$'))))
        - message: 'spec.rollout.windows[].schedule: give minute, hour, day, month
            and weekday, such as "0 22 * * 1-5"; a time zone goes in timeZone'
          rule: ((!(has(self.spec.rollout) && has(self.spec.rollout.windows)) || self.spec.rollout.windows.all(x,
            x.schedule.matches('^[[:space:]]*([^[:space:]=]+[[:space:]]+){4}[^[:space:]]+[[:space:]]*$'))))
            || !((!(has(oldSelf.spec.rollout) && has(oldSelf.spec.rollout.windows))
            || oldSelf.spec.rollout.windows.all(x, x.schedule.matches('^[[:space:]]*([^[:space:]=]+[[:space:]]+){4}[^[:space:]]+[[:space:]]*$'))))
        - message: 'spec.rollout.windows[].duration: give hours and minutes, such
            as 4h, 90m or 48h'
          rule: has(self.status) || ((!(has(self.spec.rollout) && has(self.spec.rollout.windows))
            || self.spec.rollout.windows.all(x, x.duration.matches('^[+]?([0-9.]+([^0-9.]?s|m|h))+$'))))
        - message: 'spec.rollout.windows[].duration: give hours and minutes, such
            as 4h, 90m or 48h'
          rule: ((!(has(self.spec.rollout) && has(self.spec.rollout.windows)) || self.spec.rollout.windows.all(x,
            x.duration.matches('^[+]?([0-9.]+([^0-9.]?s|m|h))+$')))) || !((!(has(oldSelf.spec.rollout)
            && has(oldSelf.spec.rollout.windows)) || oldSelf.spec.rollout.windows.all(x,
            x.duration.matches('^[+]?([0-9.]+([^0-9.]?s|m|h))+$'))))
        - message: 'spec.rollout.canary.extraClasses: names a class that is not in
            spec.config.runtimeClasses: add it there, or remove it here'
          rule: 'has(self.status) || ((!(has(self.spec.rollout) && has(self.spec.rollout.canary)
            && has(self.spec.rollout.canary.extraClasses)) || self.spec.rollout.canary.extraClasses.all(x,
            (((has(self.spec.config.runtimeClasses)) && size(self.spec.config.runtimeClasses)
            > 0) ? self.spec.config.runtimeClasses.exists(c, c.name == x.name) : ((has(self.spec.config.runtimeClassNames))
            && size(self.spec.config.runtimeClassNames) > 0) ? x.name in self.spec.config.runtimeClassNames
            : x.name == ''kata-qemu''))))'
        - message: 'spec.rollout.canary.extraClasses: names a class that is not in
            spec.config.runtimeClasses: add it there, or remove it here'
          rule: '((!(has(self.spec.rollout) && has(self.spec.rollout.canary) && has(self.spec.rollout.canary.extraClasses))
            || self.spec.rollout.canary.extraClasses.all(x, (((has(self.spec.config.runtimeClasses))
            && size(self.spec.config.runtimeClasses) > 0) ? self.spec.config.runtimeClasses.exists(c,
            c.name == x.name) : ((has(self.spec.config.runtimeClassNames)) && size(self.spec.config.runtimeClassNames)
            > 0) ? x.name in self.spec.config.runtimeClassNames : x.name == ''kata-qemu''))))
            || !((!(has(oldSelf.spec.rollout) && has(oldSelf.spec.rollout.canary)
            && has(oldSelf.spec.rollout.canary.extraClasses)) || oldSelf.spec.rollout.canary.extraClasses.all(x,
            (((has(oldSelf.spec.config.runtimeClasses)) && size(oldSelf.spec.config.runtimeClasses)
            > 0) ? oldSelf.spec.config.runtimeClasses.exists(c, c.name == x.name)
            : ((has(oldSelf.spec.config.runtimeClassNames)) && size(oldSelf.spec.config.runtimeClassNames)
            > 0) ? x.name in oldSelf.spec.config.runtimeClassNames : x.name == ''kata-qemu''))))'
        - message: 'spec.attestation.kbs.url: write it like https://kbs.example.com,
            with no user name, password, ? or #'
          rule: has(self.status) || (!(has(self.spec.attestation) && has(self.spec.attestation.kbs))
            || self.spec.attestation.kbs.url.matches('^[[:space:]]*https?://[^@?#]+$'))
        - message: 'spec.attestation.kbs.url: write it like https://kbs.example.com,
            with no user name, password, ? or #'
          rule: (!(has(self.spec.attestation) && has(self.spec.attestation.kbs)) ||
            self.spec.attestation.kbs.url.matches('^[[:space:]]*https?://[^@?#]+$'))
            || !(!(has(oldSelf.spec.attestation) && has(oldSelf.spec.attestation.kbs))
            || oldSelf.spec.attestation.kbs.url.matches('^[[:space:]]*https?://[^@?#]+$'))
    served: true
    storage: true
    subresources:
      status: {}
