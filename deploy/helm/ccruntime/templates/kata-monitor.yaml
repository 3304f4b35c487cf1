{{/* Generated from deploy/ by hack/generate. Do not edit. */}}
{{- if .Values.kataMonitor.enabled }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    app.kubernetes.io/name: kata-monitor
    app.kubernetes.io/part-of: ccruntime
  name: kata-monitor
  namespace: {{ toJson .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kata-monitor
      app.kubernetes.io/part-of: ccruntime
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kata-monitor
        app.kubernetes.io/part-of: ccruntime
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - -listen-address=:8090
        - -runtime-endpoint=unix:///run/cri.sock
        image: {{ toJson .Values.kataMonitor.image }}
        name: kata-monitor
        ports:
        - containerPort: 8090
          name: metrics
        readinessProbe:
          tcpSocket:
            port: metrics
        resources:
          limits:
            memory: 300Mi
          requests:
            cpu: 20m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 0
          runAsUser: 0
          seLinuxOptions:
            type: spc_t
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /run/cri.sock
          name: cri-socket
          readOnly: true
        - mountPath: /run/vc/sbs
          name: go-sandboxes
          readOnly: true
        - mountPath: /run/kata
          name: rust-sandboxes
          readOnly: true
      enableServiceLinks: false
      nodeSelector: {{ toJson .Values.kataMonitor.nodeSelector }}
      serviceAccountName: ccruntime-node
      tolerations:
      - operator: Exists
      volumes:
      - hostPath:
          path: {{ toJson .Values.kataMonitor.criSocket }}
          type: Socket
        name: cri-socket
      - hostPath:
          path: /run/vc/sbs
          type: DirectoryOrCreate
        name: go-sandboxes
      - hostPath:
          path: /run/kata
          type: DirectoryOrCreate
        name: rust-sandboxes
{{- end }}
{{- if and .Values.kataMonitor.enabled .Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  labels:
    app.kubernetes.io/name: kata-monitor
    app.kubernetes.io/part-of: ccruntime
  name: kata-monitor
  namespace: {{ toJson .Release.Namespace }}
spec:
  podMetricsEndpoints:
  - port: metrics
    relabelings:
    - action: replace
      sourceLabels:
      - __meta_kubernetes_pod_node_name
      targetLabel: node
  selector:
    matchLabels:
      app.kubernetes.io/name: kata-monitor
      app.kubernetes.io/part-of: ccruntime
{{- end }}
