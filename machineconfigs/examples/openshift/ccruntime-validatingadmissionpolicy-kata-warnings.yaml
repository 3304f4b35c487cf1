apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ccruntime-kata-warnings
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: dyn(object).spec.?jobTemplate.spec.template.or(dyn(object).spec.?template).orValue(dyn(object)).spec.?runtimeClassName.orValue("")
      in ["kata","kata-qemu"]
    name: has-one-of-the-classes
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
      - key: ccruntime.confidentialcontainers.org/task
        operator: DoesNotExist
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: Namespaced
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - replicationcontrollers
      scope: Namespaced
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
      scope: Namespaced
    - apiGroups:
      - batch
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - cronjobs
      - jobs
      scope: Namespaced
  validations:
  - expression: '!(!(request.resource.resource == "pods" && true) && (size(variables.weakening)
      > 0))'
    messageExpression: '"annotations: " + "class " + string(variables.className) +
      " does not allow the annotation " + (size(variables.weakening) > 5 ? variables.weakening[0]
      + " and " + string(size(variables.weakening) - 1) + " more" : variables.weakening.join(",
      ")) + ", which can weaken the sandbox: remove it, or have an admin add it to
      the class''s allowedAnnotations in the CcRuntime" + (true ? ". The API server
      refuses such a pod" : "")'
  - expression: '!("io.katacontainers.config_path" in variables.annotations)'
    messageExpression: '"io.katacontainers.config_path: " + "would replace the class''s
      Kata configuration, so containerd drops it and Kata 4.0 ignores it: make a class
      with the settings that you need"'
  - expression: '!(!(request.resource.resource == "pods" && variables.facts.refusesLostWrites
      == "true") && (variables.facts.sharesFiles == "no" && size(variables.lost) >
      0))'
    messageExpression: '"volumes: " + "writes to " + (size(variables.lost) > 5 ? variables.lost[0]
      + " and " + string(size(variables.lost) - 1) + " more" : variables.lost.join(",
      ")) + " are lost, because " + string(variables.className) + " gives its guest
      only a copy of a volume: use a claim with volumeMode: Block in volumeDevices,
      or set readOnly: true, or name the volume in the annotation ccruntime.confidentialcontainers.org/accept-lost-writes"
      + (variables.facts.refusesLostWrites == "true" ? ". The API server refuses such
      a pod" : "")'
  - expression: '!(variables.facts.sharesFiles == "unknown" && size(variables.lost)
      > 0)'
    messageExpression: '"volumes: " + "writes to " + (size(variables.lost) > 5 ? variables.lost[0]
      + " and " + string(size(variables.lost) - 1) + " more" : variables.lost.join(",
      ")) + " may be lost, because " + string(variables.className) + " may give its
      guest only a copy of a volume: use a claim with volumeMode: Block in volumeDevices,
      or set readOnly: true, or name the volume in the annotation ccruntime.confidentialcontainers.org/accept-lost-writes"'
  - expression: '!(variables.facts.sharesFiles == "no" && size(variables.scratchClaims)
      > 0)'
    messageExpression: '"volumes: " + "writes to " + (size(variables.scratchClaims)
      > 5 ? variables.scratchClaims[0] + " and " + string(size(variables.scratchClaims)
      - 1) + " more" : variables.scratchClaims.join(", ")) + " fill the guest''s memory
      and never reach the claim, because " + string(variables.className) + " gives
      its guest only a copy of a volume: use an emptyDir, or volumeMode: Block in
      volumeDevices"'
  - expression: '!(size(variables.split) > 0)'
    messageExpression: '"subPath: " + "the emptyDir " + (size(variables.split) > 5
      ? variables.split[0] + " and " + string(size(variables.split) - 1) + " more"
      : variables.split.join(", ")) + " lives in the guest and its subPath on the
      host, so the mounts do not see each other''s files: mount the whole volume,
      or make one emptyDir for each directory"'
  - expression: '!(size(variables.perhapsSplit) > 0)'
    messageExpression: '"subPath: " + "before Kata 4.0 the emptyDir " + (size(variables.perhapsSplit)
      > 5 ? variables.perhapsSplit[0] + " and " + string(size(variables.perhapsSplit)
      - 1) + " more" : variables.perhapsSplit.join(", ")) + " lives in the guest and
      its subPath on the host, so the mounts do not see each other''s files, and the
      release of " + string(variables.className) + " is unknown: mount the whole volume,
      or make one emptyDir for each directory"'
  - expression: '!(variables.facts.emptyDir == "block" && size(variables.tightlyLimited)
      > 0)'
    messageExpression: '"sizeLimit: " + "the emptyDir " + (size(variables.tightlyLimited)
      > 5 ? variables.tightlyLimited[0] + " and " + string(size(variables.tightlyLimited)
      - 1) + " more" : variables.tightlyLimited.join(", ")) + " is a disk whose metadata
      takes about 0.08% of the node''s filesystem, so the kubelet may evict the pod
      at once: set more than 1Gi, or medium: Memory"'
  - expression: '!(size(variables.kernelPaths) > 0)'
    messageExpression: '"hostPath: " + (size(variables.kernelPaths) > 5 ? variables.kernelPaths[0]
      + " and " + string(size(variables.kernelPaths) - 1) + " more" : variables.kernelPaths.join(",
      ")) + " is under /proc or /sys, where a Kata pod sees the guest''s kernel and
      not the node''s: remove it, or use a class that is not Kata''s"'
  - expression: '!(size(variables.devices) > 0)'
    messageExpression: '"hostPath: " + (size(variables.devices) > 5 ? variables.devices[0]
      + " and " + string(size(variables.devices) - 1) + " more" : variables.devices.join(",
      ")) + " gives the pod the guest''s device, if it has one, and not the node''s:
      for a disk set type: BlockDevice, and for other hardware use a VFIO device plugin"'
  - expression: '!(size(variables.sockets) > 0)'
    messageExpression: '"volumes: " + (size(variables.sockets) > 5 ? variables.sockets[0]
      + " and " + string(size(variables.sockets) - 1) + " more" : variables.sockets.join(",
      ")) + " holds a Unix socket of the node, which no process in a VM can connect
      to: reach that service over the network"'
  - expression: '!(size(variables.propagating) > 0)'
    messageExpression: '"mountPropagation: " + "mounts under " + (size(variables.propagating)
      > 5 ? variables.propagating[0] + " and " + string(size(variables.propagating)
      - 1) + " more" : variables.propagating.join(", ")) + " do not pass between the
      node and a VM: remove it, or use a class that is not Kata''s"'
  - expression: '!(size(variables.overProc) > 0)'
    messageExpression: '"mountPath: " + "Kata''s agent refuses to mount " + (size(variables.overProc)
      > 5 ? variables.overProc[0] + " and " + string(size(variables.overProc) - 1)
      + " more" : variables.overProc.join(", ")) + " under /proc: choose another path"'
  - expression: '!(variables.facts.sizing == "cloud" && size(variables.withRawDevices)
      > 0)'
    messageExpression: '"volumeDevices: " + "the VM of a peer pod runs elsewhere,
      so " + (size(variables.withRawDevices) > 5 ? variables.withRawDevices[0] + "
      and " + string(size(variables.withRawDevices) - 1) + " more" : variables.withRawDevices.join(",
      ")) + " cannot have a disk of the node: use storage that it reaches over the
      network"'
  - expression: '!(variables.usesLimits && !variables.hasOnlyOverhead && variables.memoryAsked
      > variables.vmMemory)'
    messageExpression: '"resources.requests.memory: " + "the pod asks for " + string(variables.memoryAsked)
      + " MiB and its VM gets " + string(variables.vmMemory) + " MiB, because Kata
      sizes a VM by limits and never by requests: set resources.limits.memory on each
      container"'
  - expression: '!(variables.usesLimits && variables.cpuAsked > variables.vmVCPUs
      * 1000)'
    messageExpression: '"resources.requests.cpu: " + "the pod asks for " + string(variables.cpuAsked)
      + "m and its VM gets " + string(variables.vmVCPUs) + " vCPU, because Kata sizes
      a VM by limits and never by requests: set resources.limits.cpu and resources.limits.memory
      on each container"'
  - expression: '!(variables.hasOnlyOverhead)'
    messageExpression: '"resources.limits.memory: " + string(variables.className)
      + " gives a pod that has only a CPU limit a VM of " + string(variables.vmMemory)
      + " MiB: set a memory limit on each container"'
  - expression: '!(variables.ignoresLimits && variables.memoryAsked > variables.vmMemory)'
    messageExpression: '"resources: " + "the pod asks for " + string(variables.memoryAsked)
      + " MiB and its VM gets " + string(variables.vmMemory) + " MiB, because " +
      string(variables.className) + " sizes a VM at boot, when CRI-O has told it of
      no limit: set the annotation io.katacontainers.config.hypervisor.default_memory"'
  - expression: '!(variables.ignoresLimits && variables.cpuAsked > variables.vmVCPUs
      * 1000)'
    messageExpression: '"resources: " + "the pod asks for " + string(variables.cpuAsked)
      + "m and its VM gets " + string(variables.vmVCPUs) + " vCPU, because " + string(variables.className)
      + " sizes a VM at boot, when CRI-O has told it of no limit: set the annotation
      io.katacontainers.config.hypervisor.default_vcpus"'
  - expression: '!(variables.facts.hasGPU == "true" && size(variables.withHostGPU)
      > 0)'
    messageExpression: '"nvidia.com/gpu: " + "names a GPU of the host''s containers,
      and " + string(variables.className) + " passes a whole GPU to its VM: ask for
      nvidia.com/pgpu"'
  - expression: '!(variables.facts.hasGPU == "false" && variables.facts.sizing !=
      "cloud" && size(variables.withHostGPU) > 0)'
    messageExpression: '"nvidia.com/gpu: " + "names a GPU that the node''s kernel
      drives, which a VM cannot use: ask for nvidia.com/pgpu under a class such as
      kata-qemu-nvidia-gpu"'
  - expression: '!(variables.spec.?hostNetwork.orValue(false))'
    messageExpression: '"hostNetwork: " + "a Kata pod runs in a VM, which cannot use
      the host''s network: remove it, or use a class that is not Kata''s"'
  - expression: '!(variables.spec.?hostPID.orValue(false))'
    messageExpression: '"hostPID: " + "a Kata pod runs in a VM, which cannot use the
      host''s process namespace: remove it, or use a class that is not Kata''s"'
  - expression: '!(variables.spec.?hostIPC.orValue(false))'
    messageExpression: '"hostIPC: " + "a Kata pod runs in a VM, which cannot use the
      host''s IPC namespace: remove it, or use a class that is not Kata''s"'
  - expression: '!(variables.isAmbient && variables.facts.isRouted == "false")'
    messageExpression: '"istio.io/dataplane-mode: " + "Istio''s ambient mode captures
      traffic in the node''s kernel, which the packets of " + string(variables.className)
      + " bypass: give the pod the label istio.io/dataplane-mode: none, and a sidecar
      if it needs the mesh"'
  - expression: '!(variables.isAmbient && variables.facts.isRouted == "true")'
    messageExpression: '"istio.io/dataplane-mode: " + "Istio''s ambient mode depends
      on l3forwarding, which is an experiment of Kata''s: try it, or give the pod
      the label istio.io/dataplane-mode: none, and a sidecar if it needs the mesh"'
  - expression: '!(size(variables.meshValidators) > 0)'
    messageExpression: '"initContainers: " + (size(variables.meshValidators) > 5 ?
      variables.meshValidators[0] + " and " + string(size(variables.meshValidators)
      - 1) + " more" : variables.meshValidators.join(", ")) + " shows that the mesh''s
      CNI plugin redirects traffic in the node''s kernel, and the sidecar runs in
      the guest''s: have the mesh inject its iptables init container instead"'
  - expression: '!(variables.facts.missesServices == "true" && variables.facts.sizing
      != "cloud")'
    messageExpression: '"runtimeClassName: " + "Cilium balances Services at the node''s
      sockets, so a pod in a VM reaches no ClusterIP and no cluster DNS: have an admin
      set Cilium''s socketLB.hostNamespaceOnly=true"'
  - expression: '!(size(variables.hostControls) > 0)'
    messageExpression: '"annotations: " + (size(variables.hostControls) > 5 ? variables.hostControls[0]
      + " and " + string(size(variables.hostControls) - 1) + " more" : variables.hostControls.join(",
      ")) + " asks for a block I/O or RDT class of the node''s kernel, which Kata
      supports only in part: remove it"'
  - expression: '!(!variables.isOnCRIO && variables.facts.nydusHandler != "" && variables.annotations[?"io.containerd.cri.runtime-handler"].orValue("")
      != variables.facts.nydusHandler)'
    messageExpression: '"io.containerd.cri.runtime-handler: " + "set it to " + string(variables.facts.nydusHandler)
      + ", or containerd may pull the images on the host, where the guest cannot use
      them"'
  - expression: '!(!variables.isOnCRIO && variables.facts.needsOwnInitData == "true"
      && !variables.bringsInitData)'
    messageExpression: '"io.katacontainers.config.hypervisor.cc_init_data: " + "containerd
      cannot give it to pods of " + string(variables.className) + " by default, so
      the pod cannot attest, and a locked guest does not start: add it with `ccruntime
      initdata -f CCRUNTIME --add-to MANIFEST`"'
  - expression: '!(variables.facts.isLocked == "true" && variables.initData.hasPolicy
      == "no")'
    messageExpression: '"io.katacontainers.config.hypervisor.cc_init_data: " + "has
      no policy.rego, and the guest of " + string(variables.className) + " refuses
      every request until it has one: add one, or use ccruntime protect"'
  - expression: '!(size(variables.imageParams) > 0 && variables.pullsInGuest && variables.initData.hasImageSettings
      == "yes")'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + "the
      guest ignores " + (size(variables.imageParams) > 5 ? variables.imageParams[0]
      + " and " + string(size(variables.imageParams) - 1) + " more" : variables.imageParams.join(",
      ")) + ", because its initdata has image settings of its own: set the same in
      the initdata, or have an admin set it in the CcRuntime''s spec.attestation"'
  - expression: '!(size(variables.imageParams) > 0 && variables.pullsInGuest && variables.initData.hasImageSettings
      == "unknown")'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + "the
      guest ignores " + (size(variables.imageParams) > 5 ? variables.imageParams[0]
      + " and " + string(size(variables.imageParams) - 1) + " more" : variables.imageParams.join(",
      ")) + " if its initdata has any image setting: set the same in the initdata,
      or have an admin set it in the CcRuntime''s spec.attestation" + string(variables.unreadAdvice)'
  - expression: '!(size(variables.imageParams) > 0 && !variables.pullsInGuest)'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + (size(variables.imageParams)
      > 5 ? variables.imageParams[0] + " and " + string(size(variables.imageParams)
      - 1) + " more" : variables.imageParams.join(", ")) + " has no effect, because
      " + string(variables.className) + " pulls images on the host: use a confidential
      class"'
  - expression: '!(variables.readsImageParams && ("agent.image_policy_file" in variables.imageParams)
      != ("agent.enable_signature_verification=true" in variables.kernelParams))'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + "the
      guest checks signatures only if it has both agent.enable_signature_verification=true
      and agent.image_policy_file: add the other"'
  - expression: '!("agent.aa_kbc_params" in variables.paramNames && variables.initData.namesBroker
      == "yes")'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + "the
      guest ignores agent.aa_kbc_params, because its initdata names a key broker:
      set the same in the initdata, or have an admin set it in the CcRuntime''s spec.attestation"'
  - expression: '!("agent.aa_kbc_params" in variables.paramNames && variables.initData.namesBroker
      == "unknown")'
    messageExpression: '"io.katacontainers.config.hypervisor.kernel_params: " + "the
      guest ignores agent.aa_kbc_params if its initdata names a key broker: set the
      same in the initdata, or have an admin set it in the CcRuntime''s spec.attestation"
      + string(variables.unreadAdvice)'
  - expression: '!(variables.pullsInGuest && variables.facts.sizing != "cloud" &&
      size(variables.pullSecrets) > 0 && !variables.logsIn)'
    messageExpression: '"imagePullSecrets: " + (size(variables.pullSecrets) > 5 ?
      variables.pullSecrets[0] + " and " + string(size(variables.pullSecrets) - 1)
      + " more" : variables.pullSecrets.join(", ")) + " serves only the host, and
      the guest of " + string(variables.className) + " pulls with no login unless
      its initdata has a credentialsURI: have an admin set spec.attestation.images.credentialsURI,
      or remove the secret if the images are public"'
  - expression: '!(size(variables.execs) > 0 && variables.allowsExec == "no")'
    messageExpression: '"exec: " + "the guest''s agent policy refuses " + (size(variables.execs)
      > 5 ? variables.execs[0] + " and " + string(size(variables.execs) - 1) + " more"
      : variables.execs.join(", ")) + ": use httpGet, tcpSocket, grpc or sleep instead,
      or give the pod a policy of its own with ccruntime protect"'
  - expression: '!(size(variables.execs) > 0 && variables.allowsExec == "unknown")'
    messageExpression: '"exec: " + "it is unknown whether the guest''s agent policy
      allows " + (size(variables.execs) > 5 ? variables.execs[0] + " and " + string(size(variables.execs)
      - 1) + " more" : variables.execs.join(", ")) + ": use httpGet, tcpSocket, grpc
      or sleep instead, or give the pod a policy of its own with ccruntime protect"
      + string(variables.unreadAdvice)'
  variables:
  - expression: '[]'
    name: allowed
  - expression: '[{"sharesFiles":"yes","refusesLostWrites":"true","emptyDir":"host","sizing":"hotplug","memory":"2048","vCPUs":"1","overheadMemory":"0","overheadVCPUs":"0","hasGPU":"false","isRouted":"false","missesServices":"false","isOnCRIO":"true","pullsInGuest":"false","nydusHandler":"","needsOwnInitData":"false","isLocked":"false","hasPolicy":"no","allowsExec":"yes","hasImageSettings":"no","hasLogin":"no","namesBroker":"no","summary":""}]'
    name: factsV1
  - expression: '{"kata":0,"kata-qemu":0}'
    name: places
  - expression: dyn(object).spec.?jobTemplate.spec.template.or(dyn(object).spec.?template).orValue(dyn(object))
    name: template
  - expression: dyn(object).spec.?volumeClaimTemplates.orValue([]).map(claim, claim.metadata.?name.orValue(""))
    name: claims
  - expression: dyn({})
    name: stored
  - expression: namespaceObject.metadata.?labels.orValue({})
    name: namespaceLabels
  - expression: variables.factsV1[variables.places[variables.template.spec.runtimeClassName]]
    name: facts
  - expression: '""'
    name: unpacked
  - expression: variables.template.spec
    name: spec
  - expression: variables.spec.runtimeClassName
    name: className
  - expression: variables.template.?metadata.?annotations.orValue({})
    name: annotations
  - expression: variables.template.?metadata.?labels.orValue({})
    name: labels
  - expression: variables.spec.?initContainers.orValue([])
    name: initContainers
  - expression: variables.initContainers + variables.spec.containers
    name: containers
  - expression: variables.facts.isOnCRIO == "true"
    name: isOnCRIO
  - expression: '["io.katacontainers.config.agent.cdh_api_timeout","io.katacontainers.config.agent.cdh_api_timeout_ms","io.katacontainers.config.agent.container_pipe_size","io.katacontainers.config.agent.enable_tracing","io.katacontainers.config.runtime.create_container_timeout","io.katacontainers.config.runtime.enable_vcpus_pinning","io.katacontainers.config.runtime.experimental_force_guest_pull","io.katacontainers.config.runtime.vfio_mode","io.katacontainers.container.resource.swap_in_bytes","io.katacontainers.container.resource.swappiness","io.katacontainers.enable_vcpus_pinning"]'
    name: harmless
  - expression: 'variables.annotations.filter(key, key.startsWith("io.katacontainers.config.hypervisor.")
      ? key == "io.katacontainers.config.hypervisor.virtio_fs_extra_args" : key.startsWith("io.katacontainers.")
      && !(key in variables.harmless))'
    name: restricted
  - expression: variables.restricted.filter(key, !(key in variables.stored) || variables.stored[key]
      != variables.annotations[key])
    name: changed
  - expression: variables.changed.filter(key, !(variables.className + "/" + key in
      variables.allowed))
    name: weakening
  - expression: variables.containers.map(c, c.?volumeMounts.orValue([]))
    name: mounts
  - expression: variables.mounts.map(list, list.filter(m, true).map(m, m.name))
    name: mounted
  - expression: variables.mounts.map(list, list.filter(m, !m.?readOnly.orValue(false)).map(m,
      m.name))
    name: written
  - expression: 'variables.spec.?volumes.orValue([]).filter(v, !(v.name in variables.claims))
      + variables.claims.map(name, dyn({"name": dyn(name), "persistentVolumeClaim":
      dyn({})}))'
    name: volumes
  - expression: variables.volumes.filter(v, has(v.hostPath) && variables.mounted.exists(names,
      v.name in names))
    name: hostPaths
  - expression: variables.hostPaths.filter(v, v.hostPath.path.matches("^/+(proc|sys)(/|$)")).map(v,
      v.name)
    name: kernelPaths
  - expression: variables.hostPaths.filter(v, v.hostPath.?type.orValue("") == "BlockDevice").map(v,
      v.name)
    name: blockDevices
  - expression: variables.hostPaths.filter(v, !(v.name in variables.blockDevices)
      && (v.hostPath.path.matches("^/+dev(/|$)") || v.hostPath.?type.orValue("") ==
      "CharDevice")).map(v, v.name)
    name: devices
  - expression: variables.hostPaths.filter(v, v.hostPath.?type.orValue("") == "Socket"
      || v.hostPath.path.matches("[.]sock(et)?$")).map(v, v.name) + variables.volumes.filter(v,
      v.?csi.driver.orValue("") == "csi.spiffe.io").map(v, v.name)
    name: sockets
  - expression: variables.kernelPaths + variables.blockDevices + variables.devices
      + variables.sockets
    name: notFiles
  - expression: variables.volumes.filter(v, !(v.name in variables.notFiles) && !v.exists(kind,
      kind in ["emptyDir", "ephemeral", "configMap", "secret", "downwardAPI", "projected",
      "image", "gitRepo"]))
    name: persistent
  - expression: variables.persistent.filter(v, !v.exists(kind, kind != "name" && v[kind].?readOnly.orValue(false))
      && variables.written.exists(names, v.name in names)).map(v, v.name)
    name: writable
  - expression: variables.annotations[?"ccruntime.confidentialcontainers.org/accept-lost-writes"].orValue("").split(",").map(name,
      name.trim())
    name: accepted
  - expression: '"true" in variables.accepted ? [] : variables.writable.filter(name,
      !(name in variables.accepted))'
    name: lost
  - expression: '"true" in variables.accepted ? [] : variables.volumes.filter(v, has(v.ephemeral)
      && !(v.name in variables.accepted) && variables.written.exists(names, v.name
      in names)).map(v, v.name)'
    name: scratchClaims
  - expression: variables.volumes.filter(v, has(v.emptyDir))
    name: emptyDirs
  - expression: variables.emptyDirs.map(v, v.name)
    name: emptyDirNames
  - expression: variables.mounts.map(list, list.filter(m, !has(m.subPath) && !has(m.subPathExpr)).map(m,
      m.name))
    name: mountedWhole
  - expression: variables.mounts.map(list, list.filter(m, has(m.subPath) || has(m.subPathExpr)).map(m,
      m.name))
    name: mountedInPart
  - expression: variables.mounts.map(list, list.filter(m, (has(m.subPath) || has(m.subPathExpr))
      && m.name in variables.emptyDirNames).map(m, m.name + "/" + m.?subPath.or(m.?subPathExpr).value().split("/").filter(word,
      word != ".")[?0].orValue("")))
    name: parts
  - expression: variables.parts.map(list, list.filter(part, !variables.parts.exists_one(other,
      part in other)).map(part, part.split("/")[0]))
    name: partsOfTwo
  - expression: variables.emptyDirs.filter(v, variables.mountedInPart.exists(names,
      v.name in names) && (variables.mountedWhole.exists(names, v.name in names) ||
      variables.facts.sharesFiles != "yes" && variables.partsOfTwo.exists(names, v.name
      in names)))
    name: sharedInPart
  - expression: variables.sharedInPart.filter(v, has(v.emptyDir.medium) || variables.facts.emptyDir
      in ["guest", "block"]).map(v, v.name)
    name: split
  - expression: variables.sharedInPart.filter(v, !has(v.emptyDir.medium) && variables.facts.emptyDir
      == "unknown").map(v, v.name)
    name: perhapsSplit
  - expression: variables.emptyDirs.filter(v, !has(v.emptyDir.medium) && has(v.emptyDir.sizeLimit))
    name: limitedOnDisk
  - expression: variables.limitedOnDisk.filter(v, !quantity(v.emptyDir.sizeLimit).isGreaterThan(quantity("1Gi"))).map(v,
      v.name)
    name: tightlyLimited
  - expression: variables.mounts.map(list, list.filter(m, m.?mountPropagation.orValue("None")
      != "None").map(m, m.name))
    name: mountedToPropagate
  - expression: variables.volumes.filter(v, !has(v.emptyDir) && variables.mountedToPropagate.exists(names,
      v.name in names)).map(v, v.name)
    name: propagating
  - expression: variables.mounts.map(list, list.filter(m, m.?mountPath.orValue("").matches("^/+proc(/|$)")
      && !m.mountPath.matches("^/proc/(cpuinfo|diskstats|meminfo|stat|swaps|uptime|loadavg|net/dev)$")).map(m,
      m.name))
    name: mountedOverProc
  - expression: variables.volumes.filter(v, variables.mountedOverProc.exists(names,
      v.name in names)).map(v, v.name)
    name: overProc
  - expression: variables.containers.filter(c, has(c.volumeDevices)).map(c, c.name)
    name: withRawDevices
  - expression: variables.spec.containers + variables.initContainers.filter(c, c.?restartPolicy.orValue("")
      == "Always")
    name: running
  - expression: ([variables.running.map(c, quantity(c.?resources.?limits.?memory.orValue("0")).asApproximateFloat()).sum()]
      + (variables.initContainers + [variables.spec]).map(c, quantity(c.?resources.?limits.?memory.orValue("0")).asApproximateFloat())).max()
      / 1048576.0
    name: memoryLimit
  - expression: ([variables.running.map(c, quantity(c.?resources.?limits.?cpu.orValue("0")).asApproximateFloat()).sum()]
      + (variables.initContainers + [variables.spec]).map(c, quantity(c.?resources.?limits.?cpu.orValue("0")).asApproximateFloat())).max()
      * 1000.0
    name: cpuLimit
  - expression: int([variables.running.map(c, quantity(c.?resources.?requests.?memory.or(c.?resources.?limits.?memory).orValue("0")).asApproximateFloat()).sum()
      / 1048576.0, ([variables.running.map(c, quantity(c.?resources.?requests.?memory.orValue("0")).asApproximateFloat()).sum()]
      + (variables.initContainers + [variables.spec]).map(c, quantity(c.?resources.?requests.?memory.orValue("0")).asApproximateFloat())).max()
      / 1048576.0, double(variables.memoryLimit)].max())
    name: memoryAsked
  - expression: int([variables.running.map(c, quantity(c.?resources.?requests.?cpu.or(c.?resources.?limits.?cpu).orValue("0")).asApproximateFloat()).sum()
      * 1000.0, ([variables.running.map(c, quantity(c.?resources.?requests.?cpu.orValue("0")).asApproximateFloat()).sum()]
      + (variables.initContainers + [variables.spec]).map(c, quantity(c.?resources.?requests.?cpu.orValue("0")).asApproximateFloat())).max()
      * 1000.0, double(variables.cpuLimit)].max() + 0.5)
    name: cpuAsked
  - expression: variables.isOnCRIO && variables.facts.sizing in ["boot", "limits"]
    name: ignoresLimits
  - expression: '!variables.ignoresLimits && variables.facts.sizing != "cloud"'
    name: usesLimits
  - expression: variables.usesLimits && variables.facts.sizing == "limits" && variables.memoryLimit
      + variables.cpuLimit > 0.0
    name: dropsDefault
  - expression: variables.annotations[?"io.katacontainers.config.hypervisor.default_memory"].orValue("").replace("B",
      "")
    name: annotatedMemory
  - expression: 'variables.dropsDefault ? double(variables.facts.overheadMemory) :
      variables.annotatedMemory.matches("^[0-9]{1,9}$") ? double(variables.annotatedMemory)
      : variables.annotatedMemory.matches("^[0-9]{1,9}[MG]i?$") ? quantity(variables.annotatedMemory).asApproximateFloat()
      / 1048576.0 : double(variables.facts.memory)'
    name: baseMemory
  - expression: variables.annotations[?"io.katacontainers.config.hypervisor.default_vcpus"].orValue("")
    name: annotatedVCPUs
  - expression: 'double(variables.dropsDefault ? variables.facts.overheadVCPUs : variables.annotatedVCPUs.matches("^[0-9]{1,4}([.][0-9]{1,9})?$")
      ? variables.annotatedVCPUs : variables.facts.vCPUs)'
    name: baseVCPUs
  - expression: 'int(variables.baseMemory + (variables.usesLimits ? variables.memoryLimit
      : 0.0))'
    name: vmMemory
  - expression: '[1, (int(variables.baseVCPUs * 1000.0 + (variables.usesLimits ? variables.cpuLimit
      : 0.0) + 0.5) + 999) / 1000].max()'
    name: vmVCPUs
  - expression: variables.dropsDefault && variables.memoryLimit == 0.0
    name: hasOnlyOverhead
  - expression: variables.containers.filter(c, "nvidia.com/gpu" in c.?resources.?limits.orValue({})).map(c,
      c.name)
    name: withHostGPU
  - expression: variables.labels[?"istio.io/dataplane-mode"].or(variables.namespaceLabels[?"istio.io/dataplane-mode"]).orValue("")
      == "ambient" && !("sidecar.istio.io/status" in variables.annotations)
    name: isAmbient
  - expression: variables.initContainers.filter(c, c.?name.orValue("") in ["istio-validation",
      "linkerd-network-validator"]).map(c, c.name)
    name: meshValidators
  - expression: variables.annotations.filter(key, key.matches("^(blockio|rdt)[.]resources[.]beta[.]kubernetes[.]io/"))
    name: hostControls
  - expression: '"io.katacontainers.config.hypervisor.cc_init_data" in variables.annotations'
    name: bringsInitData
  - expression: '"io.katacontainers.config.agent.policy" in variables.annotations'
    name: bringsPolicy
  - expression: '"for " + [variables.annotations[?"io.katacontainers.config.hypervisor.cc_init_data"].orValue(""),
      variables.annotations[?"io.katacontainers.config.agent.policy"].orValue("")].map(value,
      value.substring([0, size(value) - 16].max())).join()'
    name: mark
  - expression: 'variables.unpacked != "" ? variables.unpacked.split("; ") : [string(variables.facts.summary),
      variables.annotations[?"ccruntime.confidentialcontainers.org/initdata-summary"].orValue("")].map(text,
      text.split("; ")) .filter(parts, "v1" in parts && variables.mark in parts)[?0].orValue([])'
    name: summary
  - expression: 'size(variables.summary) > 0 ? {"allowsExec": "allowsExec=yes" in
      variables.summary ? "yes" : "allowsExec=no" in variables.summary ? "no" : "unknown",
      "hasImageSettings": "hasImageSettings=yes" in variables.summary ? "yes" : "hasImageSettings=no"
      in variables.summary ? "no" : "unknown", "hasLogin": "hasLogin=yes" in variables.summary
      ? "yes" : "hasLogin=no" in variables.summary ? "no" : "unknown", "hasPolicy":
      "hasPolicy=yes" in variables.summary ? "yes" : "hasPolicy=no" in variables.summary
      ? "no" : "unknown", "namesBroker": "namesBroker=yes" in variables.summary ?
      "yes" : "namesBroker=no" in variables.summary ? "no" : "unknown"} : variables.bringsInitData
      ? {"hasPolicy":"unknown","allowsExec":"unknown","hasImageSettings":"unknown","hasLogin":"yes","namesBroker":"unknown"}
      : variables.facts'
    name: initData
  - expression: size(variables.summary) == 0 && (variables.bringsInitData || variables.bringsPolicy)
    name: isUnread
  - expression: 'variables.isUnread ? "unknown" : variables.initData.allowsExec'
    name: allowsExec
  - expression: 'variables.isUnread ? ". The API server cannot unpack what the pod
      brings, so ask ccruntime check" : ""'
    name: unreadAdvice
  - expression: variables.facts.pullsInGuest == "true" || variables.annotations[?"io.katacontainers.config.runtime.experimental_force_guest_pull"].orValue("")
      == "true"
    name: pullsInGuest
  - expression: variables.annotations[?"io.katacontainers.config.hypervisor.kernel_params"].orValue("").findAll("[^\\s\"]+")
    name: kernelParams
  - expression: variables.kernelParams.map(word, word.split("=")[0])
    name: paramNames
  - expression: '["agent.https_proxy","agent.http_proxy","agent.no_proxy","agent.image_registry_auth","agent.image_policy_file","agent.enable_signature_verification"].filter(name,
      name in variables.paramNames)'
    name: imageParams
  - expression: variables.pullsInGuest && variables.initData.hasImageSettings == "no"
    name: readsImageParams
  - expression: variables.spec.?imagePullSecrets.orValue([]).map(secret, secret.?name.orValue("")).filter(name,
      name != "" && (!name.matches("-dockercfg-[a-z0-9]{5}$") || variables.containers.exists(c,
      c.?image.orValue("").startsWith("image-registry.openshift-image-registry."))))
    name: pullSecrets
  - expression: variables.initData.hasLogin == "yes" || variables.readsImageParams
      && "agent.image_registry_auth" in variables.imageParams
    name: logsIn
  - expression: variables.containers.filter(c, c.?startupProbe.?exec.hasValue() &&
      !((c.?name.orValue("") + " runs " + c.?startupProbe.?exec.?command.orValue([]).join("
      ").findAll("[!-:<-~]+").join(" ")) in variables.summary)) .map(c, "startupProbe.exec
      of " + c.?name.orValue("")) + variables.containers.filter(c, c.?livenessProbe.?exec.hasValue()
      && !((c.?name.orValue("") + " runs " + c.?livenessProbe.?exec.?command.orValue([]).join("
      ").findAll("[!-:<-~]+").join(" ")) in variables.summary)) .map(c, "livenessProbe.exec
      of " + c.?name.orValue("")) + variables.containers.filter(c, c.?readinessProbe.?exec.hasValue()
      && !((c.?name.orValue("") + " runs " + c.?readinessProbe.?exec.?command.orValue([]).join("
      ").findAll("[!-:<-~]+").join(" ")) in variables.summary)) .map(c, "readinessProbe.exec
      of " + c.?name.orValue("")) + variables.containers.filter(c, c.?lifecycle.?postStart.?exec.hasValue()
      && !((c.?name.orValue("") + " runs " + c.?lifecycle.?postStart.?exec.?command.orValue([]).join("
      ").findAll("[!-:<-~]+").join(" ")) in variables.summary)) .map(c, "lifecycle.postStart.exec
      of " + c.?name.orValue("")) + variables.containers.filter(c, c.?lifecycle.?preStop.?exec.hasValue()
      && !((c.?name.orValue("") + " runs " + c.?lifecycle.?preStop.?exec.?command.orValue([]).join("
      ").findAll("[!-:<-~]+").join(" ")) in variables.summary)) .map(c, "lifecycle.preStop.exec
      of " + c.?name.orValue(""))
    name: execs
