apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kata-monitor
  labels:
    app.kubernetes.io/name: kata-monitor
    app.kubernetes.io/part-of: ccruntime
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kata-monitor
      app.kubernetes.io/part-of: ccruntime
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
