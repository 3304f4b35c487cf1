apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ccruntime
spec:
  groups:
    - name: ccruntime
      rules:
        - alert: CcRuntimeStalled
          expr: max by (ccruntime, reason) (ccruntime_condition{type="Stalled", status="True", reason!="Suspended"}) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A CcRuntime needs a person to act.
            description: '{{ $labels.ccruntime }} is stalled: {{ $labels.reason }}. Run "ccruntime status {{ $labels.ccruntime }}" for the next step.'
        - alert: CcRuntimeNodesFailed
          expr: max by (ccruntime) (ccruntime_nodes{phase="Failed"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The runtime failed on some nodes.
            description: '{{ $value }} nodes of {{ $labels.ccruntime }} failed. Run "ccruntime status {{ $labels.ccruntime }}" for the cause.'
        - alert: CcRuntimeRolloutStuck
          # Longer than the hour for which the Machine Config Operator tries to drain a node.
          expr: >-
            max by (ccruntime) (ccruntime_condition{type="Reconciling", status="True", reason!~"WaitingForWindow|RemovalDelayed"}) == 1
            unless on (ccruntime) changes(ccruntime_nodes[30m]) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: A rollout has made no progress for 90 minutes.
            description: 'No node of {{ $labels.ccruntime }} has changed its phase. Run "ccruntime status {{ $labels.ccruntime }}" to see what it waits for.'
        - alert: CcRuntimeUpdateAvailable
          expr: max by (ccruntime) (ccruntime_condition{type="UpdateAvailable", status="True"}) == 1
          for: 24h
          labels: {severity: info}
          annotations:
            summary: A newer operator needs your approval to reboot the nodes.
            description: 'Run "ccruntime status {{ $labels.ccruntime }}" for the command that accepts the update.'
        - alert: CcRuntimeManagerDown
          expr: absent(up{service="ccruntime-metrics"} == 1)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The ccruntime manager does not answer.
            description: Installed nodes keep working, but new nodes get no runtime. Look at the Deployment ccruntime-manager.
