apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-tdx-pods
spec:
  policyName: ccruntime-tdx-pods
  validationActions:
  - Deny
