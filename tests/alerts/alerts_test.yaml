# For `promtool test rules`. Samples are a minute apart; `a` and `b` are the two replicas.
# Where a case has several namespaces, each is a weft of its own, named for what happens to it.
rule_files: [../../helm/weft/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a quick change of leader is quiet, and a Lease that nobody takes is not
    interval: 1m
    input_series:
      - {series: 'weft_leader{namespace="handed-over", instance="a"}', values: 1x4 stale}
      - {series: 'weft_leader{namespace="handed-over", instance="b"}', values: 0x6 1x10}
      - {series: 'weft_leader{namespace="dropped", instance="a"}', values: 1x4 0x12}
      - {series: 'weft_leader{namespace="dropped", instance="b"}', values: 0x17}
    alert_rule_test:
      - {alertname: WeftNoLeader, eval_time: 6m}
      - alertname: WeftNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: dropped}
            exp_annotations: &no-leader
              summary: No replica of weft leads, or none is scraped. Its pods are not being placed.
              description: Look at weft's pods, their logs and the Lease. If the Lease is being renewed, only the scrape is broken.
              runbook: docs/runbook.md#weftnoleader
              runbook_url: "/alerts?search=WeftNoLeader"

  - name: every replica is gone
    interval: 1m
    input_series:
      - {series: 'weft_leader{instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: WeftNoLeader, eval_time: 4m}
      - alertname: WeftNoLeader
        eval_time: 8m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *no-leader}]

  - name: two leaders for longer than a scrape
    interval: 1m
    input_series:
      - {series: 'weft_leader{namespace="overlap", instance="a"}', values: 1x8 0x2}
      - {series: 'weft_leader{namespace="overlap", instance="b"}', values: 0x7 1x3}
      - {series: 'weft_leader{namespace="split", instance="a"}', values: 1x11}
      - {series: 'weft_leader{namespace="split", instance="b"}', values: 0x4 1x6}
    alert_rule_test:
      - {alertname: WeftMultipleLeaders, eval_time: 4m}
      - alertname: WeftMultipleLeaders
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: split}
            exp_annotations:
              summary: 2 replicas of weft lead at once, and could give a GPU twice.
              description: Query weft_leader == 1. Either one pod is scraped twice, or one runs without --leader-elect.
              runbook: docs/runbook.md#weftmultipleleaders
              runbook_url: "/alerts?search=WeftMultipleLeaders"

  - name: one replica starts slowly, and the other never
    interval: 1m
    input_series:
      - {series: 'weft_ready{instance="a"}', values: 0x5 1x10}
      - {series: 'weft_ready{instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: WeftNotReady, eval_time: 5m}
      - alertname: WeftNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: The replica at b is not ready.
              description: The replica's log names what it cannot list. If it keeps restarting, look for OOMKilled.
              runbook: docs/runbook.md#weftnotready
              runbook_url: "/alerts?search=WeftNotReady"

  - name: holds come and go with no call
    interval: 1m
    input_series:
      - {series: 'weft_held_pods{namespace="silent"}', values: 0x9 1 0x4 1 0x4 1 0x4}
      - {series: 'weft_extender_calls_total{namespace="silent", verb="filter"}', values: 0+5x5 25x20}
      - {series: 'weft_held_pods{namespace="never-called"}', values: 0x14 1 0x4 1 0x4}
      - {series: 'weft_held_pods{namespace="idle"}', values: 0x26}
      - {series: 'weft_extender_calls_total{namespace="idle", verb="filter"}', values: 7x26}
      - {series: 'weft_held_pods{namespace="one-pod"}', values: 0x9 1 0x15}
      - {series: 'weft_extender_calls_total{namespace="one-pod", verb="filter"}', values: 7x9 8x16}
    alert_rule_test:
      - {alertname: WeftSchedulerNotCalling, eval_time: 14m}
      - alertname: WeftSchedulerNotCalling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: silent}
            exp_annotations: &not-calling
              summary: weft has capacity for pods, but kube-scheduler has not called it for 10 minutes.
              description: Look for a FailedScheduling Event on a pending pod. With none, kube-scheduler is down or lacks weft's profile.
              runbook: docs/runbook.md#weftschedulernotcalling
              runbook_url: "/alerts?search=WeftSchedulerNotCalling"
          - {exp_labels: {severity: critical, namespace: never-called}, exp_annotations: *not-calling}

  - name: Bindings fail, in number and in share
    interval: 1m
    input_series:
      - {series: 'weft_api_writes_total{namespace="failing", kind="binding", result="refused"}', values: 0+2x30}
      - {series: 'weft_api_writes_total{namespace="failing", kind="binding", result="unclear"}', values: 0+1x30}
      - {series: 'weft_api_writes_total{namespace="failing", kind="binding", result="done"}', values: 0+5x30}
      - {series: 'weft_api_writes_total{namespace="busy", kind="binding", result="refused"}', values: 0+3x30}
      - {series: 'weft_api_writes_total{namespace="busy", kind="binding", result="done"}', values: 0+100x30}
      - {series: 'weft_api_writes_total{namespace="one-pod", kind="binding", result="refused"}', values: 0 5 6 7x1 8x3 9x4 10x4 11x4 12x6}
      - {series: 'weft_api_writes_total{namespace="deleted", kind="binding", result="gone"}', values: 0+9x30}
      - {series: 'weft_api_writes_total{namespace="budgeted", kind="eviction", result="refused"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: WeftBindingsFailing, eval_time: 12m}
      - alertname: WeftBindingsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: failing}
            exp_annotations:
              summary: 30 Bindings failed in 10 minutes, over a tenth of all.
              description: The Events with the reason BindFailed have the API server's error.
              runbook: docs/runbook.md#weftbindingsfailing
              runbook_url: "/alerts?search=WeftBindingsFailing"

  - name: one watch keeps failing, one breaks now and then, and one recovers
    interval: 1m
    input_series:
      - {series: 'weft_watch_failures_total{collection="/api/v1/pods"}', values: 0+12x20}
      - {series: 'weft_watch_failures_total{collection="/api/v1/nodes"}', values: 0+0.5x20}
      - {series: 'weft_watch_failures_total{collection="/apis/batch/v1/jobs"}', values: 0+12x3 36x17}
    alert_rule_test:
      - {alertname: WeftWatchFailing, eval_time: 7m}
      - alertname: WeftWatchFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, collection: /api/v1/pods}
            exp_annotations:
              summary: weft cannot watch /api/v1/pods, and plans on what it last saw.
              description: weft's log has the error. Check the API server, and weft's role if only one collection fails.
              runbook: docs/runbook.md#weftwatchfailing
              runbook_url: "/alerts?search=WeftWatchFailing"

  - name: filter is slow; bind may be, as it waits for a gang
    interval: 1m
    input_series:
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="slow", verb="filter", le="0.25"}', values: 0+80x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="slow", verb="filter", le="1"}', values: 0+100x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="slow", verb="filter", le="+Inf"}', values: 0+100x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="filter", le="0.25"}', values: 0+95x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="filter", le="1"}', values: 0+100x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="filter", le="+Inf"}', values: 0+100x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="bind", le="0.25"}', values: 0x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="bind", le="1"}', values: 0+100x20}
      - {series: 'weft_extender_call_duration_seconds_bucket{namespace="gangs", verb="bind", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: WeftFilterSlow, eval_time: 10m}
      - alertname: WeftFilterSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: slow}
            exp_annotations:
              summary: One filter call in ten takes over 625ms, while kube-scheduler waits.
              description: Check that kube-scheduler has nodeCacheCapable, and that weft's CPU is not throttled.
              runbook: docs/runbook.md#weftfilterslow
              runbook_url: "/alerts?search=WeftFilterSlow"

  - name: the replica with the oldest certificate counts
    interval: 1m
    input_series:
      - {series: 'weft_certificate_expiry_timestamp_seconds{namespace="fresh"}', values: 2592000x10}
      - {series: 'weft_certificate_expiry_timestamp_seconds{namespace="soon", instance="a"}', values: 2592000x10}
      - {series: 'weft_certificate_expiry_timestamp_seconds{namespace="soon", instance="b"}', values: 259800x10}
      - {series: 'weft_certificate_expiry_timestamp_seconds{namespace="expired"}', values: 60x10}
    alert_rule_test:
      - {alertname: WeftCertificateExpiring, eval_time: 5m}
      - alertname: WeftCertificateExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: soon}
            exp_annotations:
              summary: weft's certificate expires in 3d 0h 0m 0s.
              description: Renew the certificate. weft reads the new files without a restart.
              runbook: docs/runbook.md#weftcertificateexpiring
              runbook_url: "/alerts?search=WeftCertificateExpiring"
          - exp_labels: {severity: warning, namespace: expired}
            exp_annotations:
              summary: weft's certificate has expired.
              description: Renew the certificate. weft reads the new files without a restart.
              runbook: docs/runbook.md#weftcertificateexpiring
              runbook_url: "/alerts?search=WeftCertificateExpiring"

  - name: only the leader's word on the settings counts, whichever replica that is
    interval: 1m
    input_series:
      - {series: 'weft_leader{namespace="refused", instance="a"}', values: 1x7 0x8}
      - {series: 'weft_leader{namespace="refused", instance="b"}', values: 0x7 1x8}
      - {series: 'weft_settings_valid{namespace="refused", instance="a"}', values: 0x7 stale}
      - {series: 'weft_settings_valid{namespace="refused", instance="b"}', values: _x8 0x8}
      - {series: 'weft_leader{namespace="fixed", instance="a"}', values: 0x16}
      - {series: 'weft_leader{namespace="fixed", instance="b"}', values: 1x16}
      - {series: 'weft_settings_valid{namespace="fixed", instance="a"}', values: 0x16}
      - {series: 'weft_settings_valid{namespace="fixed", instance="b"}', values: 0x10 1x5}
    alert_rule_test:
      - {alertname: WeftSettingsRefused, eval_time: 10m}
      - alertname: WeftSettingsRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: refused}
            exp_annotations:
              summary: A settings ConfigMap is refused, so what it says is not in force.
              description: The Event with the reason InvalidSettings names the key and the line.
              runbook: docs/runbook.md#weftsettingsrefused
              runbook_url: "/alerts?search=WeftSettingsRefused"

  - name: guarantees stay shrunk across a change of leader, or only while a node reboots
    interval: 1m
    input_series:
      - {series: 'weft_guarantees_shrunk{namespace="short", instance="a"}', values: 1x15 stale}
      - {series: 'weft_guarantees_shrunk{namespace="short", instance="b"}', values: _x15 1x15}
      - {series: 'weft_guarantees_shrunk{namespace="reboot", instance="a"}', values: 1x20 0x10}
    alert_rule_test:
      - {alertname: WeftGuaranteesShrunk, eval_time: 20m}
      - alertname: WeftGuaranteesShrunk
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: short}
            exp_annotations:
              summary: The queues are guaranteed more than the healthy nodes have, so not every guarantee can be met.
              description: Compare `weft queues` with `weft top`. Bring the nodes back, or lower the guarantees.
              runbook: docs/runbook.md#weftguaranteesshrunk
              runbook_url: "/alerts?search=WeftGuaranteesShrunk"

  - name: a queue starves if all that waits is within its guarantee, or it has under half of that
    interval: 1m
    input_series:
      - {series: 'weft_queue_guaranteed{queue="owed", resource="gpu"}', values: 16x50}
      - {series: 'weft_queue_used{queue="owed", resource="gpu"}', values: 12x50}
      - {series: 'weft_queue_waiting_gpus{queue="owed"}', values: 4x50}
      - {series: 'weft_queue_oldest_wait_seconds{queue="owed"}', values: 0+60x50}
      - {series: 'weft_queue_guaranteed{queue="backlog", resource="gpu"}', values: 16x50}
      - {series: 'weft_queue_used{queue="backlog", resource="gpu"}', values: 2x50}
      - {series: 'weft_queue_waiting_gpus{queue="backlog"}', values: 100x50}
      - {series: 'weft_queue_oldest_wait_seconds{queue="backlog"}', values: 0+60x50}
      - {series: 'weft_queue_guaranteed{queue="borrower", resource="gpu"}', values: 16x50}
      - {series: 'weft_queue_guaranteed{queue="borrower", resource="cpu"}', values: 500x50}
      - {series: 'weft_queue_used{queue="borrower", resource="gpu"}', values: 12x50}
      - {series: 'weft_queue_used{queue="borrower", resource="cpu"}', values: 48x50}
      - {series: 'weft_queue_waiting_gpus{queue="borrower"}', values: 8x50}
      - {series: 'weft_queue_oldest_wait_seconds{queue="borrower"}', values: 0+60x50}
      - {series: 'weft_queue_used{queue="unpromised", resource="gpu"}', values: 0x50}
      - {series: 'weft_queue_waiting_gpus{queue="unpromised"}', values: 8x50}
      - {series: 'weft_queue_oldest_wait_seconds{queue="unpromised"}', values: 0+60x50}
      - {series: 'weft_queue_guaranteed{queue="cpu-only", resource="gpu"}', values: 16x50}
      - {series: 'weft_queue_used{queue="cpu-only", resource="gpu"}', values: 0x50}
      - {series: 'weft_queue_waiting_gpus{queue="cpu-only"}', values: 0x50}
      - {series: 'weft_queue_oldest_wait_seconds{queue="cpu-only"}', values: 0+60x50}
    alert_rule_test:
      - {alertname: WeftQueueStarving, eval_time: 40m}
      - alertname: WeftQueueStarving
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, queue: owed}
            exp_annotations:
              summary: Queue owed is below its guarantee, and a pod has waited 50m 0s.
              description: Find the pod with `weft jobs --waiting`, and ask `weft explain` what stops it.
              runbook: docs/runbook.md#weftqueuestarving
              runbook_url: "/alerts?search=WeftQueueStarving"
          - exp_labels: {severity: warning, queue: backlog}
            exp_annotations:
              summary: Queue backlog is below its guarantee, and a pod has waited 50m 0s.
              description: Find the pod with `weft jobs --waiting`, and ask `weft explain` what stops it.
              runbook: docs/runbook.md#weftqueuestarving
              runbook_url: "/alerts?search=WeftQueueStarving"

  - name: evictions go on, and are many beside the pods that start
    interval: 1m
    input_series:
      - {series: 'weft_evictions_total{namespace="storm", reason="Reclaimed"}', values: 0+3x30}
      - {series: 'weft_evictions_total{namespace="storm", reason="StartUndone"}', values: 0+1x30}
      - {series: 'weft_decisions_total{namespace="storm", result="bound"}', values: 0+6x30}
      - {series: 'weft_decisions_total{namespace="storm", result="waiting"}', values: 0+50x30}
      - {series: 'weft_evictions_total{namespace="busy", reason="Preempted"}', values: 0+4x30}
      - {series: 'weft_decisions_total{namespace="busy", result="bound"}', values: 0+100x30}
      - {series: 'weft_evictions_total{namespace="small", reason="Preempted"}', values: 0+0.5x30}
      - {series: 'weft_decisions_total{namespace="small", result="bound"}', values: 0+0.5x30}
      - {series: 'weft_evictions_total{namespace="one-gang", reason="Reclaimed"}', values: 0x15 500x14}
      - {series: 'weft_decisions_total{namespace="one-gang", result="bound"}', values: 0x16 64x13}
      - {series: 'weft_evictions_total{namespace="time-limits", reason="RuntimeExceeded"}', values: 0+6x30}
      - {series: 'weft_decisions_total{namespace="time-limits", result="bound"}', values: 0+6x30}
    alert_rule_test:
      - {alertname: WeftEvictionStorm, eval_time: 20m}
      - alertname: WeftEvictionStorm
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: storm}
            exp_annotations:
              summary: weft keeps evicting, 40 pods in the last 10 minutes.
              description: "`weft history --since 1h` says who was evicted for whom. The setting evictions: false stops it at once."
              runbook: docs/runbook.md#weftevictionstorm
              runbook_url: "/alerts?search=WeftEvictionStorm"

  - name: stranded GPUs matter when they are many, and pods wait for capacity
    interval: 1m
    input_series:
      - {series: 'weft_domain_gpus{namespace="wanted", level="cluster", state="stranded"}', values: 20x60}
      - {series: 'weft_domain_gpus{namespace="wanted", level="cluster", state="allocated"}', values: 80x60}
      - {series: 'weft_domain_gpus{namespace="wanted", level="cluster", state="failed"}', values: 50x60}
      - {series: 'weft_waiting_pods{namespace="wanted", reason="NoRoom"}', values: 3x60}
      - {series: 'weft_domain_gpus{namespace="unwanted", level="cluster", state="stranded"}', values: 20x60}
      - {series: 'weft_domain_gpus{namespace="unwanted", level="cluster", state="allocated"}', values: 80x60}
      - {series: 'weft_waiting_pods{namespace="unwanted", reason="NoRoom"}', values: 0x60}
      - {series: 'weft_waiting_pods{namespace="unwanted", reason="OverQuota"}', values: 3x60}
      - {series: 'weft_domain_gpus{namespace="few", level="cluster", state="stranded"}', values: 8x60}
      - {series: 'weft_domain_gpus{namespace="few", level="cluster", state="allocated"}', values: 92x60}
      - {series: 'weft_domain_gpus{namespace="few", level="rack", state="stranded"}', values: 8x60}
      - {series: 'weft_waiting_pods{namespace="few", reason="NoRoom"}', values: 3x60}
    alert_rule_test:
      - {alertname: WeftGpusStranded, eval_time: 50m}
      - alertname: WeftGpusStranded
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, namespace: wanted}
            exp_annotations:
              summary: 20% of the healthy GPUs are free but of no use, while pods wait for capacity.
              description: "`weft top` shows the nodes. They are short of CPU or memory, cordoned or not ready."
              runbook: docs/runbook.md#weftgpusstranded
              runbook_url: "/alerts?search=WeftGpusStranded"

  - name: one GPU fails of eight, and one of a thousand, while two replicas report them
    interval: 1m
    input_series:
      - {series: 'weft_model_gpus{instance="a", model="L4", state="failed"}', values: 1x15}
      - {series: 'weft_model_gpus{instance="a", model="L4", state="free"}', values: 7x15}
      - {series: 'weft_model_gpus{instance="b", model="L4", state="failed"}', values: _x15 1}
      - {series: 'weft_model_gpus{instance="b", model="L4", state="free"}', values: _x15 7}
      - {series: 'weft_model_gpus{instance="a", model="H100", state="failed"}', values: 1x15}
      - {series: 'weft_model_gpus{instance="a", model="H100", state="allocated"}', values: 999x15}
    alert_rule_test:
      - {alertname: WeftGpusFailed, eval_time: 10m}
      - alertname: WeftGpusFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, model: L4}
            exp_annotations:
              summary: 12.5% of the L4 GPUs have failed.
              description: "`weft top` shows the nodes, and the log of each node's agent has the fault."
              runbook: docs/runbook.md#weftgpusfailed
              runbook_url: "/alerts?search=WeftGpusFailed"

  - name: a short outage of the API server is quiet, and a history that cannot be saved is not
    interval: 1m
    input_series:
      - {series: 'weft_api_writes_total{namespace="outage", kind="history", result="refused"}', values: 0+4x3 12x20}
      - {series: 'weft_api_writes_total{namespace="quota", kind="history", result="refused"}', values: 0+4x24}
    alert_rule_test:
      - {alertname: WeftHistoryNotSaved, eval_time: 8m}
      - alertname: WeftHistoryNotSaved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: quota}
            exp_annotations:
              summary: weft cannot save its history, so a restart would lose what has happened since.
              description: weft's log has the API server's error. Look for a ResourceQuota on ConfigMaps.
              runbook: docs/runbook.md#wefthistorynotsaved
              runbook_url: "/alerts?search=WeftHistoryNotSaved"

  - name: a brief GPU pod of another scheduler is quiet, and one that stays is not
    interval: 1m
    input_series:
      - {series: 'weft_bypassing_gpus{namespace="brief", queue="speech", instance="a"}', values: 1x5 stale}
      - {series: 'weft_bypassing_gpus{namespace="lab", queue="vision", instance="a"}', values: 8x20}
    alert_rule_test:
      - {alertname: WeftGpusBypassing, eval_time: 10m}
      - alertname: WeftGpusBypassing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: lab, queue: vision}
            exp_annotations:
              summary: Pods of another scheduler hold 8 GPUs in namespace lab, outside the quota of queue vision.
              description: Give the pods weft's schedulerName, or turn on one of the chart's admission policies.
              runbook: docs/runbook.md#weftgpusbypassing
              runbook_url: "/alerts?search=WeftGpusBypassing"

  - name: GPUs that idle briefly, or are few of their queue's, are quiet, and the others are not
    interval: 1m
    input_series:
      - {series: 'weft_queue_idle_gpus{queue="brief"}', values: 4x60 0x90}
      - {series: 'weft_queue_used{queue="brief", resource="gpu"}', values: 4x150}
      - {series: 'weft_queue_idle_gpus{queue="large"}', values: 4x150}
      - {series: 'weft_queue_used{queue="large", resource="gpu"}', values: 400x150}
      - {series: 'weft_queue_idle_gpus{queue="notebooks"}', values: 4x150}
      - {series: 'weft_queue_used{queue="notebooks", resource="gpu"}', values: 8x150}
    alert_rule_test:
      - {alertname: WeftGpusIdle, eval_time: 100m}
      - alertname: WeftGpusIdle
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: info, queue: notebooks}
            exp_annotations:
              summary: The pods of queue notebooks hold 4 GPUs that do no work.
              description: "`weft top --idle` names the pods. The queue's setting idle can warn or evict them."
              runbook: docs/runbook.md#weftgpusidle
              runbook_url: "/alerts?search=WeftGpusIdle"

  - name: a queue that is new, small or back at an earlier peak is quiet, and one that jumps is not
    interval: 5m
    input_series:
      - {series: 'weft_queue_used{queue="new", resource="gpu"}', values: _x280 0x120 64x20}
      - {series: 'weft_queue_used{queue="small", resource="gpu"}', values: 1x400 8x20}
      - {series: 'weft_queue_used{queue="bursty", resource="gpu"}', values: 60x10 4x389 64x20}
      - {series: 'weft_queue_used{queue="runaway", resource="gpu"}', values: 8x400 64x20}
    alert_rule_test:
      - {alertname: WeftQueueUsageJumped, eval_time: 33h40m}
      - alertname: WeftQueueUsageJumped
        eval_time: 34h30m
        exp_alerts:
          - exp_labels: {severity: warning, queue: runaway}
            exp_annotations:
              summary: Queue runaway uses 64 GPUs, over twice the most that it used in the last week.
              description: "`weft jobs --queue` shows what runs. Look for a sweep that ran away, or for a misused account."
              runbook: docs/runbook.md#weftqueueusagejumped
              runbook_url: "/alerts?search=WeftQueueUsageJumped"
