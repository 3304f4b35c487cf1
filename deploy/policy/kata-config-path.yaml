# Refuses pods that name their own Kata configuration. With Kata before 4.0 on
# CRI-O, such a pod can run any program as root on its node. See docs/security.md.
# It needs Kubernetes 1.30 or OpenShift 4.17.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ccruntime-kata-config-path
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status]
  validations:
    - expression: "!has(object.metadata.annotations) || !('io.katacontainers.config_path' in object.metadata.annotations)"
      message: "the annotation io.katacontainers.config_path is not allowed: use a runtime class that has the settings that you need"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-kata-config-path
spec:
  policyName: ccruntime-kata-config-path
  validationActions: [Deny]
