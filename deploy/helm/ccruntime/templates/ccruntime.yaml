{{- if .Values.ccRuntime.enabled }}
{{- $_ := required "ccRuntime.spec.config.payloadImage must name an image, such as quay.io/kata-containers/kata-deploy:4.1.0" (.Values.ccRuntime.spec.config).payloadImage }}
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: {{ toJson .Values.ccRuntime.name }}
  annotations:
    # Deleting a CcRuntime takes Kata off the nodes, so Helm never does it.
    helm.sh/resource-policy: keep
spec: {{ toJson .Values.ccRuntime.spec }}
{{- end }}
