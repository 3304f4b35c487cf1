# `helm uninstall` first creates this ConfigMap. The policy below refuses it for as long as any
# CcRuntime exists, because only the manager can take a CcRuntime's finalizer off.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ccruntime-uninstall
  namespace: {{ toJson .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  labels:
    ccruntime.confidentialcontainers.org/uninstall: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ccruntime-uninstall
spec:
  paramKind:
    apiVersion: confidentialcontainers.org/v1beta1
    kind: CcRuntime
  matchConstraints:
    objectSelector:
      matchLabels:
        ccruntime.confidentialcontainers.org/uninstall: "true"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [configmaps]
  validations:
    - expression: "false"
      messageExpression: >-
        'CcRuntime ' + params.metadata.name + ' still exists, so nothing was uninstalled. To take Kata off the nodes, run `kubectl delete ccruntime ' +
        params.metadata.name + '`, and then uninstall again. To keep the release, run `helm rollback {{ .Release.Name }} {{ .Release.Revision }} -n {{ .Release.Namespace }}`'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ccruntime-uninstall
spec:
  policyName: ccruntime-uninstall
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
  validationActions: [Deny]
