# Prometheus rules for weft; docs/runbook.md has an entry for each. `runbook_url` leads to the
# alert in Prometheus, with its `description`, unless the chart is told where that page is hosted.
#
# Gauges are taken by `max` over the replicas, so that a change of leader neither counts anything
# twice nor restarts a `for`. `namespace` is kept, where the scrape adds it, for routing.
groups:
  - name: weft-service
    rules:
      - alert: WeftNoLeader
        expr: max by (namespace) (weft_leader) == 0 or absent(weft_leader)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of weft leads, or none is scraped. Its pods are not being placed.
          description: Look at weft's pods, their logs and the Lease. If the Lease is being renewed, only the scrape is broken.
          runbook: docs/runbook.md#weftnoleader
          runbook_url: "{{ $externalURL }}/alerts?search=WeftNoLeader"

      - alert: WeftMultipleLeaders
        expr: sum by (namespace) (weft_leader) > 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} replicas of weft lead at once, and could give a GPU twice."
          description: Query weft_leader == 1. Either one pod is scraped twice, or one runs without --leader-elect.
          runbook: docs/runbook.md#weftmultipleleaders
          runbook_url: "{{ $externalURL }}/alerts?search=WeftMultipleLeaders"

      - alert: WeftNotReady
        expr: weft_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} is not ready.
          description: The replica's log names what it cannot list. If it keeps restarting, look for OOMKilled.
          runbook: docs/runbook.md#weftnotready
          runbook_url: "{{ $externalURL }}/alerts?search=WeftNotReady"

      - alert: WeftSchedulerNotCalling
        # A pod that nobody comes for is held for only 30 s in every five minutes or so.
        expr: |
          max by (namespace) (max_over_time(weft_held_pods[10m])) > 0
          unless sum by (namespace) (increase(weft_extender_calls_total[10m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: weft has capacity for pods, but kube-scheduler has not called it for 10 minutes.
          description: Look for a FailedScheduling Event on a pending pod. With none, kube-scheduler is down or lacks weft's profile.
          runbook: docs/runbook.md#weftschedulernotcalling
          runbook_url: "{{ $externalURL }}/alerts?search=WeftSchedulerNotCalling"

      - alert: WeftBindingsFailing
        # One pod that is refused for good backs off, and stays under 10 tries.
        expr: |
          sum by (namespace) (increase(weft_api_writes_total{kind="binding", result=~"refused|unclear"}[10m])) > 10
          and sum by (namespace) (rate(weft_api_writes_total{kind="binding", result=~"refused|unclear"}[10m]))
            / sum by (namespace) (rate(weft_api_writes_total{kind="binding"}[10m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ printf "%.0f" $value }} Bindings failed in 10 minutes, over a tenth of all.'
          description: The Events with the reason BindFailed have the API server's error.
          runbook: docs/runbook.md#weftbindingsfailing
          runbook_url: "{{ $externalURL }}/alerts?search=WeftBindingsFailing"

      - alert: WeftWatchFailing
        expr: sum by (namespace, collection) (increase(weft_watch_failures_total[5m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: weft cannot watch {{ $labels.collection }}, and plans on what it last saw.
          description: weft's log has the error. Check the API server, and weft's role if only one collection fails.
          runbook: docs/runbook.md#weftwatchfailing
          runbook_url: "{{ $externalURL }}/alerts?search=WeftWatchFailing"

      - alert: WeftFilterSlow
        expr: |
          histogram_quantile(0.9,
            sum by (namespace, le) (rate(weft_extender_call_duration_seconds_bucket{verb="filter"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One filter call in ten takes over {{ humanizeDuration $value }}, while kube-scheduler waits.
          description: Check that kube-scheduler has nodeCacheCapable, and that weft's CPU is not throttled.
          runbook: docs/runbook.md#weftfilterslow
          runbook_url: "{{ $externalURL }}/alerts?search=WeftFilterSlow"

      - alert: WeftCertificateExpiring
        expr: min by (namespace) (weft_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            weft's certificate
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}.
          description: Renew the certificate. weft reads the new files without a restart.
          runbook: docs/runbook.md#weftcertificateexpiring
          runbook_url: "{{ $externalURL }}/alerts?search=WeftCertificateExpiring"

      - alert: WeftSettingsRefused
        expr: max by (namespace) (weft_settings_valid == 0 and weft_leader == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A settings ConfigMap is refused, so what it says is not in force.
          description: The Event with the reason InvalidSettings names the key and the line.
          runbook: docs/runbook.md#weftsettingsrefused
          runbook_url: "{{ $externalURL }}/alerts?search=WeftSettingsRefused"

      - alert: WeftHistoryNotSaved
        expr: sum by (namespace) (increase(weft_api_writes_total{kind="history", result="refused"}[5m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: weft cannot save its history, so a restart would lose what has happened since.
          description: weft's log has the API server's error. Look for a ResourceQuota on ConfigMaps.
          runbook: docs/runbook.md#wefthistorynotsaved
          runbook_url: "{{ $externalURL }}/alerts?search=WeftHistoryNotSaved"

  - name: weft-cluster
    rules:
      - alert: WeftGuaranteesShrunk
        expr: max by (namespace) (weft_guarantees_shrunk) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queues are guaranteed more than the healthy nodes have, so not every guarantee can be met.
          description: Compare `weft queues` with `weft top`. Bring the nodes back, or lower the guarantees.
          runbook: docs/runbook.md#weftguaranteesshrunk
          runbook_url: "{{ $externalURL }}/alerts?search=WeftGuaranteesShrunk"

      - alert: WeftQueueStarving
        # A queue that is nearly at its guarantee, with a big job next, only waits to borrow.
        expr: |
          max by (namespace, queue) (
            weft_queue_oldest_wait_seconds > 30 * 60
            and weft_queue_waiting_gpus > 0
            and ignoring (resource) (
              weft_queue_used{resource="gpu"} < weft_queue_guaranteed / 2
              or weft_queue_guaranteed{resource="gpu"} - weft_queue_used
                >= ignoring (resource) weft_queue_waiting_gpus))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} is below its guarantee, and a pod has waited {{ humanizeDuration $value }}.
          description: Find the pod with `weft jobs --waiting`, and ask `weft explain` what stops it.
          runbook: docs/runbook.md#weftqueuestarving
          runbook_url: "{{ $externalURL }}/alerts?search=WeftQueueStarving"

      - alert: WeftEvictionStorm
        # `for` outlasts the window, so that freeing capacity for one big gang does not count.
        expr: |
          sum by (namespace) (increase(weft_evictions_total{reason!="RuntimeExceeded"}[10m])) > 10
          and sum by (namespace) (rate(weft_evictions_total{reason!="RuntimeExceeded"}[10m]))
            > sum by (namespace) (rate(weft_decisions_total{result="bound"}[10m])) / 4
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: weft keeps evicting, {{ printf "%.0f" $value }} pods in the last 10 minutes.
          description: "`weft history --since 1h` says who was evicted for whom. The setting evictions: false stops it at once."
          runbook: docs/runbook.md#weftevictionstorm
          runbook_url: "{{ $externalURL }}/alerts?search=WeftEvictionStorm"

      - alert: WeftGpusStranded
        expr: |
          max by (namespace) (
            sum without (state) (weft_domain_gpus{level="cluster", state="stranded"})
            / sum without (state) (weft_domain_gpus{level="cluster", state!="failed"})) > 0.15
          and max by (namespace) (weft_waiting_pods{reason=~"NoRoom|Topology"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ humanizePercentage $value }} of the healthy GPUs are free but of no use, while pods wait for capacity."
          description: "`weft top` shows the nodes. They are short of CPU or memory, cordoned or not ready."
          runbook: docs/runbook.md#weftgpusstranded
          runbook_url: "{{ $externalURL }}/alerts?search=WeftGpusStranded"

      - alert: WeftGpusFailed
        # A share, since a large cluster always has a few.
        expr: |
          max by (namespace, model) (
            sum without (state) (weft_model_gpus{state="failed"}) / sum without (state) (weft_model_gpus)) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ humanizePercentage $value }} of the {{ $labels.model }} GPUs have failed."
          description: "`weft top` shows the nodes, and the log of each node's agent has the fault."
          runbook: docs/runbook.md#weftgpusfailed
          runbook_url: "{{ $externalURL }}/alerts?search=WeftGpusFailed"

      - alert: WeftGpusBypassing
        # Here `namespace` is that of the pods.
        expr: max by (namespace, queue) (weft_bypassing_gpus) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of another scheduler hold {{ $value }} GPUs in namespace {{ $labels.namespace }}, outside the quota of queue {{ $labels.queue }}.
          description: Give the pods weft's schedulerName, or turn on one of the chart's admission policies.
          runbook: docs/runbook.md#weftgpusbypassing
          runbook_url: "{{ $externalURL }}/alerts?search=WeftGpusBypassing"

      - alert: WeftGpusIdle
        # At least a whole GPU, and a fifth of what the queue holds.
        expr: |
          max by (namespace, queue) (
            weft_queue_idle_gpus >= 1
            and weft_queue_idle_gpus >= ignoring (resource) weft_queue_used{resource="gpu"} / 5)
        for: 2h
        labels: {severity: info}
        annotations:
          summary: The pods of queue {{ $labels.queue }} hold {{ $value }} GPUs that do no work.
          description: "`weft top --idle` names the pods. The queue's setting idle can warn or evict them."
          runbook: docs/runbook.md#weftgpusidle
          runbook_url: "{{ $externalURL }}/alerts?search=WeftGpusIdle"

      - alert: WeftQueueUsageJumped
        # The week ends 6 hours ago, so that a jump does not raise its own baseline at once. A queue
        # needs a day of history.
        expr: |
          max by (namespace, queue) (weft_queue_used{resource="gpu"})
            > 8 + 2 * max_over_time(max by (namespace, queue) (weft_queue_used{resource="gpu"})[7d:10m] offset 6h)
          and count_over_time(max by (namespace, queue) (weft_queue_used{resource="gpu"})[7d:10m] offset 6h) >= 144
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} uses {{ $value }} GPUs, over twice the most that it used in the last week.
          description: "`weft jobs --queue` shows what runs. Look for a sweep that ran away, or for a misused account."
          runbook: docs/runbook.md#weftqueueusagejumped
          runbook_url: "{{ $externalURL }}/alerts?search=WeftQueueUsageJumped"
