apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ccruntime-tdx-pods
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: object.spec.?runtimeClassName.orValue("") in ["kata-qemu-tdx"]
    name: has-one-of-the-classes
  - expression: oldObject == null || object.metadata.?annotations != oldObject.metadata.?annotations
    name: sets-annotations
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
      - pods/status
      scope: Namespaced
  validations:
  - expression: '!(true && (size(variables.weakening) > 0))'
    messageExpression: '"annotations: " + "class " + string(variables.className) +
      " does not allow the annotation " + (size(variables.weakening) > 5 ? variables.weakening[0]
      + " and " + string(size(variables.weakening) - 1) + " more" : variables.weakening.join(",
      ")) + ", which can weaken the sandbox: remove it, or have an admin add it to
      the class''s allowedAnnotations in the CcRuntime"'
    reason: Forbidden
  - expression: '!(oldObject == null && variables.facts.refusesLostWrites == "true"
      && (variables.facts.sharesFiles == "no" && size(variables.lost) > 0))'
    messageExpression: '"volumes: " + "writes to " + (size(variables.lost) > 5 ? variables.lost[0]
      + " and " + string(size(variables.lost) - 1) + " more" : variables.lost.join(",
      ")) + " are lost, because " + string(variables.className) + " gives its guest
      only a copy of a volume: use a claim with volumeMode: Block in volumeDevices,
      or set readOnly: true, or name the volume in the annotation ccruntime.confidentialcontainers.org/accept-lost-writes"'
    reason: Forbidden
  variables:
  - expression: '[]'
    name: allowed
  - expression: '[{"sharesFiles":"no","refusesLostWrites":"true","emptyDir":"block","sizing":"boot","memory":"2048","vCPUs":"1","overheadMemory":"0","overheadVCPUs":"0","hasGPU":"false","isRouted":"false","missesServices":"false","isOnCRIO":"true","pullsInGuest":"true","nydusHandler":"kata-qemu-tdx","needsOwnInitData":"false","isLocked":"false","hasPolicy":"no","allowsExec":"yes","hasImageSettings":"no","hasLogin":"no","namesBroker":"no","summary":""}]'
    name: factsV1
  - expression: '{"kata-qemu-tdx":0}'
    name: places
  - expression: dyn(object)
    name: template
  - expression: '[]'
    name: claims
  - expression: 'oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})'
    name: stored
  - expression: variables.factsV1[variables.places[variables.template.spec.runtimeClassName]]
    name: facts
  - expression: variables.template.spec
    name: spec
  - expression: variables.spec.runtimeClassName
    name: className
  - expression: variables.template.?metadata.?annotations.orValue({})
    name: annotations
  - expression: variables.spec.?initContainers.orValue([])
    name: initContainers
  - expression: variables.initContainers + variables.spec.containers
    name: containers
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
