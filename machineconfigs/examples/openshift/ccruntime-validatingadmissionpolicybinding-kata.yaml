apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-kata-pods
spec:
  policyName: ccruntime-kata-pods
  validationActions:
  - Deny
