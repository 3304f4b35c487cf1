apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ccruntime-kata-pods
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: object.spec.?runtimeClassName.orValue("") in ["kata","kata-qemu"]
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
  - expression: size(variables.refused) == 0
    messageExpression: '"class " + object.spec.runtimeClassName + " does not allow
      the annotation " + variables.refused.join(" or ") + ", which can weaken the
      sandbox. Remove it from the pod, or have an admin add it to the class''s allowedAnnotations
      in CcRuntime kata"'
    reason: Forbidden
  variables:
  - expression: '["io.katacontainers.config.agent.cdh_api_timeout","io.katacontainers.config.agent.cdh_api_timeout_ms","io.katacontainers.config.agent.container_pipe_size","io.katacontainers.config.agent.enable_tracing","io.katacontainers.config.runtime.create_container_timeout","io.katacontainers.config.runtime.enable_vcpus_pinning","io.katacontainers.config.runtime.experimental_force_guest_pull","io.katacontainers.config.runtime.vfio_mode","io.katacontainers.container.resource.swap_in_bytes","io.katacontainers.container.resource.swappiness","io.katacontainers.enable_vcpus_pinning"]'
    name: harmless
  - expression: '[]'
    name: allowed
  - expression: object.metadata.?annotations.orValue({})
    name: given
  - expression: 'oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})'
    name: stored
  - expression: 'variables.given.filter(key, key.startsWith("io.katacontainers.config.hypervisor.")
      ? key == "io.katacontainers.config.hypervisor.virtio_fs_extra_args" : key.startsWith("io.katacontainers.")
      && !(key in variables.harmless))'
    name: restricted
  - expression: variables.restricted.filter(key, !(key in variables.stored) || variables.stored[key]
      != variables.given[key])
    name: changed
  - expression: variables.changed.filter(key, !(object.spec.runtimeClassName + "/"
      + key in variables.allowed))
    name: refused
