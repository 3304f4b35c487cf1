# Input for `promtool test rules`. Each series has one value a minute from time 0:
# 1x30 is the value 1 until minute 30, and _x10 is ten minutes with no value.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a stall fires after 15 minutes, but a suspension does not
    interval: 1m
    input_series:
      - {series: 'ccruntime_condition{ccruntime="kata", type="Stalled", status="True", reason="PoolDegraded"}', values: 1x30 stale}
      - {series: 'ccruntime_condition{ccruntime="other", type="Stalled", status="True", reason="Suspended"}', values: 1x40}
      - {series: 'ccruntime_condition{ccruntime="third", type="Stalled", status="True", reason="AwaitingApproval"}', values: 1x40}
    alert_rule_test:
      - {alertname: CcRuntimeStalled, eval_time: 14m}
      - alertname: CcRuntimeStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata, reason: PoolDegraded}
            exp_annotations:
              summary: A CcRuntime needs a person to act.
              description: 'kata is stalled: PoolDegraded. Run "ccruntime status kata" for the next step.'
      - {alertname: CcRuntimeStalled, eval_time: 32m}

  - name: failed nodes fire until they heal
    interval: 1m
    input_series:
      - {series: 'ccruntime_nodes{ccruntime="kata", phase="Failed"}', values: 2x20 0x20}
      - {series: 'ccruntime_nodes{ccruntime="kata", phase="Installed"}', values: 5x40}
    alert_rule_test:
      - {alertname: CcRuntimeNodesFailed, eval_time: 14m}
      - alertname: CcRuntimeNodesFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata}
            exp_annotations:
              summary: The runtime failed on some nodes.
              description: 2 nodes of kata failed. Run "ccruntime status kata" for the cause.
      - {alertname: CcRuntimeNodesFailed, eval_time: 22m}

  - name: a rollout is stuck 90 minutes after its last progress, unless it waits for a window
    interval: 1m
    input_series:
      - {series: 'ccruntime_condition{ccruntime="kata", type="Reconciling", status="True", reason="Rebooting"}', values: 1x120}
      - {series: 'ccruntime_nodes{ccruntime="kata", phase="Installed"}', values: 0x9 1x110}
      - {series: 'ccruntime_condition{ccruntime="moving", type="Reconciling", status="True", reason="Rebooting"}', values: 1x120}
      - {series: 'ccruntime_nodes{ccruntime="moving", phase="Installed"}', values: 0x39 1x39 2x40}
      - {series: 'ccruntime_condition{ccruntime="waiting", type="Reconciling", status="True", reason="WaitingForWindow"}', values: 1x120}
    alert_rule_test:
      - {alertname: CcRuntimeRolloutStuck, eval_time: 95m}
      - alertname: CcRuntimeRolloutStuck
        eval_time: 102m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata}
            exp_annotations:
              summary: A rollout has made no progress for 90 minutes.
              description: No node of kata has changed its phase. Run "ccruntime status kata" to see what it waits for.

  - name: an update fires after a day
    interval: 1m
    input_series:
      - {series: 'ccruntime_condition{ccruntime="kata", type="UpdateAvailable", status="True", reason="OperatorUpdated"}', values: 1x1500}
    alert_rule_test:
      - {alertname: CcRuntimeUpdateAvailable, eval_time: 23h}
      - alertname: CcRuntimeUpdateAvailable
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info, ccruntime: kata}
            exp_annotations:
              summary: A newer operator needs your approval to reboot the nodes.
              description: Run "ccruntime status kata" for the command that accepts the update.

  - name: the manager is down once no replica answers
    interval: 1m
    input_series:
      - {series: 'up{service="ccruntime-metrics", pod="a"}', values: 0x60}
      - {series: 'up{service="ccruntime-metrics", pod="b"}', values: 1x29 0x30}
    alert_rule_test:
      - {alertname: CcRuntimeManagerDown, eval_time: 44m}
      - alertname: CcRuntimeManagerDown
        eval_time: 46m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The ccruntime manager does not answer.
              description: Installed nodes keep working, but new nodes get no runtime. Look at the Deployment ccruntime-manager.

  - name: a class is unavailable only if nodes have tried it and none offers it
    interval: 1m
    input_series:
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="kata-qemu-tdx", state="Unavailable"}', values: 3x20 2x20}
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="kata-qemu-tdx", state="Ready"}', values: 0x20 1x20}
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="mixed", state="Unavailable"}', values: 2x40}
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="mixed", state="NotProved"}', values: 1x40}
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="installing", state="Unavailable"}', values: 0x40}
      - {series: 'ccruntime_class_nodes{ccruntime="kata", class="installing", state="Ready"}', values: 0x40}
    alert_rule_test:
      - {alertname: CcRuntimeClassUnavailable, eval_time: 14m}
      - alertname: CcRuntimeClassUnavailable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata, class: kata-qemu-tdx}
            exp_annotations:
              summary: No node can run a runtime class.
              description: Pods of kata-qemu-tdx cannot start. Run "ccruntime status kata" for the cause.
      - {alertname: CcRuntimeClassUnavailable, eval_time: 22m}

  - name: a failed canary fires for an hour, although a restarted manager has forgotten it
    interval: 1m
    input_series:
      - {series: 'ccruntime_canary_last_failure_timestamp_seconds{ccruntime="kata", class="kata-qemu"}', values: 0x9 600x5 0x70}
    alert_rule_test:
      - {alertname: CcRuntimeCanaryFailed, eval_time: 9m}
      - {alertname: CcRuntimeCanaryFailed, eval_time: 10m, exp_alerts: &canary [{
          exp_labels: {severity: warning, ccruntime: kata, class: kata-qemu},
          exp_annotations: {
            summary: A canary pod failed in the last hour.,
            description: 'A test pod of kata-qemu failed. Run "ccruntime status kata" for the node and the cause.'}}]}
      - {alertname: CcRuntimeCanaryFailed, eval_time: 69m, exp_alerts: *canary}
      - {alertname: CcRuntimeCanaryFailed, eval_time: 71m}

  - name: a canary that failed before the first scrape fires, and a new manager does not repeat it
    interval: 1m
    input_series:
      - {series: 'ccruntime_canary_last_failure_timestamp_seconds{ccruntime="kata", class="kata-qemu", pod="a"}', values: _x10 590x70 stale}
      - {series: 'ccruntime_canary_last_failure_timestamp_seconds{ccruntime="kata", class="kata-qemu", pod="b"}', values: _x85 590x10}
    alert_rule_test:
      - {alertname: CcRuntimeCanaryFailed, eval_time: 10m, exp_alerts: *canary}
      - {alertname: CcRuntimeCanaryFailed, eval_time: 90m}

  - name: a rollback that only the counter shows fires for an hour, and a reset does not
    interval: 1m
    input_series:
      - {series: 'ccruntime_rollbacks_total{ccruntime="kata"}', values: 0x9 1x69 0x20}
      - {series: 'ccruntime_condition{ccruntime="kata", type="Ready", status="True", reason="Installed"}', values: 1x100}
    alert_rule_test:
      - {alertname: CcRuntimeRolledBack, eval_time: 9m}
      - {alertname: CcRuntimeRolledBack, eval_time: 10m, exp_alerts: &rollback [{
          exp_labels: {severity: warning, ccruntime: kata},
          exp_annotations: {
            summary: A change failed and was rolled back.,
            description: 'Run "ccruntime status kata" for the revision that failed, and why.'}}]}
      - {alertname: CcRuntimeRolledBack, eval_time: 85m}

  - name: a rollback fires while it stands, with a counter that is first seen at 1 and then reset
    interval: 1m
    input_series:
      - {series: 'ccruntime_rollbacks_total{ccruntime="kata"}', values: _x10 1x9 0x170}
      - {series: 'ccruntime_condition{ccruntime="kata", type="Ready", status="False", reason="RolledBack"}', values: _x10 1x110 stale}
    alert_rule_test:
      - {alertname: CcRuntimeRolledBack, eval_time: 10m, exp_alerts: *rollback}
      - {alertname: CcRuntimeRolledBack, eval_time: 115m, exp_alerts: *rollback}
      - {alertname: CcRuntimeRolledBack, eval_time: 185m}

  - name: a failed attestation fires, and one that is not tried yet does not
    interval: 1m
    input_series:
      - {series: 'ccruntime_condition{ccruntime="kata", type="Attested", status="False", reason="ResourceNotFetched"}', values: 1x20}
      - {series: 'ccruntime_condition{ccruntime="other", type="Attested", status="Unknown", reason="NotTried"}', values: 1x20}
    alert_rule_test:
      - {alertname: CcRuntimeAttestationFailed, eval_time: 14m}
      - alertname: CcRuntimeAttestationFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata}
            exp_annotations:
              summary: A canary pod could not get its resource from the key broker.
              description: Confidential pods start, but may get no keys. Run "ccruntime status kata" for the cause.

  - name: a paused pool fires only once it has held back a cluster upgrade for an hour
    interval: 1m
    input_series:
      - {series: 'ccruntime_condition{ccruntime="kata", type="PoolPaused", status="True", reason="HoldsClusterUpgrade"}', values: 1x70 stale}
      - {series: 'ccruntime_condition{ccruntime="other", type="PoolPaused", status="True", reason="FollowsWorkerPool"}', values: 1x80}
    alert_rule_test:
      - {alertname: CcRuntimeHoldsClusterUpgrade, eval_time: 59m}
      - alertname: CcRuntimeHoldsClusterUpgrade
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, ccruntime: kata}
            exp_annotations:
              summary: A paused pool keeps nodes on an old OpenShift release.
              description: The cluster upgrade ends without the pool of kata. Run "ccruntime status kata" to see why it is paused.
      - {alertname: CcRuntimeHoldsClusterUpgrade, eval_time: 72m}
