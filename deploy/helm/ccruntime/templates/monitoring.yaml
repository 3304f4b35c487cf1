{{/* Generated from deploy/ by hack/generate. Do not edit. */}}
{{- if .Values.monitoring.enabled }}
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-scraper
  namespace: {{ toJson .Release.Namespace }}
{{- end }}
{{- if .Values.monitoring.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ccruntime-metrics-reader
subjects:
- kind: ServiceAccount
  name: ccruntime-scraper
  namespace: {{ toJson .Release.Namespace }}
{{- end }}
{{- if .Values.monitoring.enabled }}
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: ccruntime-scraper
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime-scraper
  namespace: {{ toJson .Release.Namespace }}
type: kubernetes.io/service-account-token
{{- end }}
{{- if .Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime
  namespace: {{ toJson .Release.Namespace }}
spec:
  groups:
  - name: ccruntime
    rules:
    - alert: CcRuntimeStalled
      annotations:
        description: '{{ "{{" }} $labels.ccruntime }} is stalled: {{ "{{" }} $labels.reason }}. Run
          "ccruntime status {{ "{{" }} $labels.ccruntime }}" for the next step.'
        summary: A CcRuntime needs a person to act.
      expr: max by (ccruntime, reason) (ccruntime_condition{type="Stalled", status="True",
        reason!~"Suspended|AwaitingApproval"}) == 1
      for: 15m
      labels:
        severity: warning
    - alert: CcRuntimeNodesFailed
      annotations:
        description: '{{ "{{" }} $value }} nodes of {{ "{{" }} $labels.ccruntime }} failed. Run "ccruntime
          status {{ "{{" }} $labels.ccruntime }}" for the cause.'
        summary: The runtime failed on some nodes.
      expr: max by (ccruntime) (ccruntime_nodes{phase="Failed"}) > 0
      for: 15m
      labels:
        severity: warning
    - alert: CcRuntimeRolloutStuck
      annotations:
        description: No node of {{ "{{" }} $labels.ccruntime }} has changed its phase. Run
          "ccruntime status {{ "{{" }} $labels.ccruntime }}" to see what it waits for.
        summary: A rollout has made no progress for 90 minutes.
      expr: max by (ccruntime) (ccruntime_condition{type="Reconciling", status="True",
        reason!~"WaitingForWindow|RemovalDelayed"}) == 1 unless on (ccruntime) changes(ccruntime_nodes[30m])
        > 0
      for: 1h
      labels:
        severity: warning
    - alert: CcRuntimeUpdateAvailable
      annotations:
        description: Run "ccruntime status {{ "{{" }} $labels.ccruntime }}" for the command
          that accepts the update.
        summary: A newer operator needs your approval to reboot the nodes.
      expr: max by (ccruntime) (ccruntime_condition{type="UpdateAvailable", status="True"})
        == 1
      for: 24h
      labels:
        severity: info
    - alert: CcRuntimeHoldsClusterUpgrade
      annotations:
        description: The cluster upgrade ends without the pool of {{ "{{" }} $labels.ccruntime
          }}. Run "ccruntime status {{ "{{" }} $labels.ccruntime }}" to see why it is paused.
        summary: A paused pool keeps nodes on an old OpenShift release.
      expr: max by (ccruntime) (ccruntime_condition{type="PoolPaused", reason="HoldsClusterUpgrade"})
        == 1
      for: 1h
      labels:
        severity: warning
    - alert: CcRuntimeClassUnavailable
      annotations:
        description: Pods of {{ "{{" }} $labels.class }} cannot start. Run "ccruntime status
          {{ "{{" }} $labels.ccruntime }}" for the cause.
        summary: No node can run a runtime class.
      expr: max by (ccruntime, class) (ccruntime_class_nodes{state="Unavailable"})
        > 0 unless on (ccruntime, class) ccruntime_class_nodes{state=~"Ready|NotProved"}
        > 0
      for: 15m
      labels:
        severity: warning
    - alert: CcRuntimeCanaryFailed
      annotations:
        description: A test pod of {{ "{{" }} $labels.class }} failed. Run "ccruntime status
          {{ "{{" }} $labels.ccruntime }}" for the node and the cause.
        summary: A canary pod failed in the last hour.
      expr: time() - max by (ccruntime, class) (max_over_time(ccruntime_canary_last_failure_timestamp_seconds[1h])
        > 0) < 3600
      labels:
        severity: warning
    - alert: CcRuntimeRolledBack
      annotations:
        description: Run "ccruntime status {{ "{{" }} $labels.ccruntime }}" for the revision
          that failed, and why.
        summary: A change failed and was rolled back.
      expr: max by (ccruntime) (max_over_time(ccruntime_condition{type="Ready", reason="RolledBack"}[1h]))
        or max by (ccruntime) (increase(ccruntime_rollbacks_total[1h])) > 0
      labels:
        severity: warning
    - alert: CcRuntimeAttestationFailed
      annotations:
        description: Confidential pods start, but may get no keys. Run "ccruntime
          status {{ "{{" }} $labels.ccruntime }}" for the cause.
        summary: A canary pod could not get its resource from the key broker.
      expr: max by (ccruntime) (ccruntime_condition{type="Attested", status="False"})
        == 1
      for: 15m
      labels:
        severity: warning
    - alert: CcRuntimeManagerDown
      annotations:
        description: Installed nodes keep working, but new nodes get no runtime. Look
          at the Deployment ccruntime-manager.
        summary: The ccruntime manager does not answer.
      expr: absent(up{service="ccruntime-metrics"} == 1)
      for: 15m
      labels:
        severity: warning
{{- end }}
{{- if .Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/name: ccruntime
  name: ccruntime
  namespace: {{ toJson .Release.Namespace }}
spec:
  endpoints:
  - authorization:
      credentials:
        key: token
        name: ccruntime-scraper
    port: metrics
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
  selector:
    matchLabels:
      app.kubernetes.io/component: manager
      app.kubernetes.io/name: ccruntime
{{- end }}
