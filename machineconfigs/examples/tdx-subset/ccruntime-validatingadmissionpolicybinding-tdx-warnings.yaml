apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-tdx-warnings
spec:
  policyName: ccruntime-tdx-warnings
  validationActions:
  - Warn
