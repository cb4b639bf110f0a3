# Prometheus rules for weft; docs/operations.md has an entry for each.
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
          runbook: docs/operations.md#weftnoleader

      - alert: WeftMultipleLeaders
        expr: sum by (namespace) (weft_leader) > 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} replicas of weft lead at once, and could give a GPU twice."
          runbook: docs/operations.md#weftmultipleleaders

      - alert: WeftNotReady
        expr: weft_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} is not ready.
          runbook: docs/operations.md#weftnotready

      - alert: WeftSchedulerNotCalling
        # A pod that nobody comes for is held for only 30 s in every five minutes or so.
        expr: |
          max by (namespace) (max_over_time(weft_held_pods[10m])) > 0
          unless sum by (namespace) (increase(weft_extender_calls_total[10m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: weft has capacity for pods, but kube-scheduler has not called it for 10 minutes.
          runbook: docs/operations.md#weftschedulernotcalling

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
          runbook: docs/operations.md#weftbindingsfailing

      - alert: WeftWatchFailing
        expr: sum by (namespace, collection) (increase(weft_watch_failures_total[5m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: weft cannot watch {{ $labels.collection }}, and plans on what it last saw.
          runbook: docs/operations.md#weftwatchfailing

      - alert: WeftFilterSlow
        expr: |
          histogram_quantile(0.9,
            sum by (namespace, le) (rate(weft_extender_call_duration_seconds_bucket{verb="filter"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One filter call in ten takes over {{ humanizeDuration $value }}, while kube-scheduler waits.
          runbook: docs/operations.md#weftfilterslow

      - alert: WeftCertificateExpiring
        expr: min by (namespace) (weft_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            weft's certificate
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}.
          runbook: docs/operations.md#weftcertificateexpiring

      - alert: WeftSettingsRefused
        expr: max by (namespace) (weft_settings_valid == 0 and weft_leader == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A settings ConfigMap is refused, so what it says is not in force.
          runbook: docs/operations.md#weftsettingsrefused

  - name: weft-cluster
    rules:
      - alert: WeftGuaranteesShrunk
        expr: max by (namespace) (weft_guarantees_shrunk) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queues are guaranteed more than the healthy nodes have, so not every guarantee can be met.
          runbook: docs/operations.md#weftguaranteesshrunk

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
          runbook: docs/operations.md#weftqueuestarving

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
          runbook: docs/operations.md#weftevictionstorm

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
          runbook: docs/operations.md#weftgpusstranded

      - alert: WeftGpusFailed
        # A share, since a large cluster always has a few.
        expr: |
          max by (namespace, model) (
            sum without (state) (weft_model_gpus{state="failed"}) / sum without (state) (weft_model_gpus)) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ humanizePercentage $value }} of the {{ $labels.model }} GPUs have failed."
          runbook: docs/operations.md#weftgpusfailed
