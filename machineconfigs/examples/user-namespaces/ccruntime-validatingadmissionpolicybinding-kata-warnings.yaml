apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-kata-warnings
spec:
  policyName: ccruntime-kata-warnings
  validationActions:
  - Warn
