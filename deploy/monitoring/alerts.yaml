apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ccruntime
spec:
  groups:
    - name: ccruntime
      rules:
        - alert: CcRuntimeStalled
          expr: max by (ccruntime, reason) (ccruntime_condition{type="Stalled", status="True", reason!~"Suspended|AwaitingApproval"}) == 1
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
        - alert: CcRuntimeHoldsClusterUpgrade
          expr: max by (ccruntime) (ccruntime_condition{type="PoolPaused", reason="HoldsClusterUpgrade"}) == 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: A paused pool keeps nodes on an old OpenShift release.
            description: 'The cluster upgrade ends without the pool of {{ $labels.ccruntime }}. Run "ccruntime status {{ $labels.ccruntime }}" to see why it is paused.'
        - alert: CcRuntimeClassUnavailable
          # A class that only some nodes can run is normal in a cluster with mixed hardware.
          expr: >-
            max by (ccruntime, class) (ccruntime_class_nodes{state="Unavailable"}) > 0
            unless on (ccruntime, class) ccruntime_class_nodes{state=~"Ready|NotProved"} > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No node can run a runtime class.
            description: 'Pods of {{ $labels.class }} cannot start. Run "ccruntime status {{ $labels.ccruntime }}" for the cause.'
        - alert: CcRuntimeCanaryFailed
          # This uses the time of the failure. An increase of the counter would be missed
          # if the counter is first scraped at 1, or is back at 1 after a restart.
          expr: time() - max by (ccruntime, class) (max_over_time(ccruntime_canary_last_failure_timestamp_seconds[1h]) > 0) < 3600
          labels: {severity: warning}
          annotations:
            summary: A canary pod failed in the last hour.
            description: 'A test pod of {{ $labels.class }} failed. Run "ccruntime status {{ $labels.ccruntime }}" for the node and the cause.'
        - alert: CcRuntimeRolledBack
          # The condition outlasts a restart of the manager. The counter catches a rollback that was corrected between two scrapes.
          expr: >-
            max by (ccruntime) (max_over_time(ccruntime_condition{type="Ready", reason="RolledBack"}[1h]))
            or max by (ccruntime) (increase(ccruntime_rollbacks_total[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A change failed and was rolled back.
            description: 'Run "ccruntime status {{ $labels.ccruntime }}" for the revision that failed, and why.'
        - alert: CcRuntimeAttestationFailed
          expr: max by (ccruntime) (ccruntime_condition{type="Attested", status="False"}) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A canary pod could not get its resource from the key broker.
            description: 'Confidential pods start, but may get no keys. Run "ccruntime status {{ $labels.ccruntime }}" for the cause.'
        - alert: CcRuntimeManagerDown
          expr: absent(up{service="ccruntime-metrics"} == 1)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The ccruntime manager does not answer.
            description: Installed nodes keep working, but new nodes get no runtime. Look at the Deployment ccruntime-manager.
