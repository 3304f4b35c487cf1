{{- if .Values.ccRuntime.enabled }}
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: {{ toJson .Values.ccRuntime.name }}
  labels:
    app.kubernetes.io/managed-by: Helm
  annotations:
    # Deleting a CcRuntime takes Kata off the nodes, so Helm never does it.
    helm.sh/resource-policy: keep
    {{- if not (.Capabilities.APIVersions.Has "confidentialcontainers.org/v1beta1/CcRuntime") }}
    # Helm can create this only after the CRD, which is what a hook waits for.
    # With the two names below, the next upgrade takes it as an ordinary object.
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: never
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
    {{- end }}
{{- $_ := required "ccRuntime.spec.config.payloadImage must name an image, such as quay.io/kata-containers/kata-deploy:4.1.0" (.Values.ccRuntime.spec.config).payloadImage }}
spec: {{ toJson .Values.ccRuntime.spec }}
{{- end }}
