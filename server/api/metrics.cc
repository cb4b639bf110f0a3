#include "server/api/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "server/api/gauges.h"

namespace weft {
namespace {

prometheus::Histogram::BucketBoundaries latency_buckets() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30};
}

prometheus::Histogram::BucketBoundaries wait_buckets() {
  return {0.1, 0.5, 1, 2, 5, 15, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 48 * 3600};
}

constexpr std::array kEvictionReasons = {
    "Preempted",     "Reclaimed",         "RuntimeExceeded",       "StartUndone",
    "EvictedAsIdle", "EvictedForBooking", "EvictedForMaintenance", "GangRestarted",
    "Moved"};
constexpr std::size_t kMostQueuesByModels = 500;

}  // namespace

struct Metrics::Families {
  template <typename Metric>
  prometheus::Family<Metric>& add(prometheus::detail::Builder<Metric> builder,
                                  const std::string& name, const std::string& help) {
    return builder.Name(name).Help(help).Register(registry);
  }
  prometheus::Gauge& gauge(const std::string& name, const std::string& help) {
    return add(prometheus::BuildGauge(), name, help).Add({});
  }

  // Returns the labels for that queue and model, and creates their series at 0.
  prometheus::Labels open_series(const std::string& queue, const std::string& model) {
    prometheus::Labels labels = {{"queue", queue}, {"model", model}};
    const std::scoped_lock lock(mutex);
    if (!queues_by_models.contains(labels) && queues_by_models.size() >= kMostQueuesByModels) {
      labels = {{"queue", "(others)"}, {"model", "(others)"}};
    }
    if (!queues_by_models.insert(labels).second) return labels;
    queue_wait_seconds.Add(labels, wait_buckets());
    for (prometheus::Labels each = labels; const char* reason : kEvictionReasons) {
      each["reason"] = reason;
      queue_evictions.Add(each);
    }
    return labels;
  }

  std::mutex mutex;  // Guards `queues_by_models`.
  std::set<prometheus::Labels> queues_by_models;

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& calls =
      add(prometheus::BuildCounter(), "weft_extender_calls_total",
          "Calls from kube-scheduler, by verb and result.");
  prometheus::Family<prometheus::Histogram>& call_seconds =
      add(prometheus::BuildHistogram(), "weft_extender_call_duration_seconds",
          "Time to answer kube-scheduler, by verb.");
  prometheus::Family<prometheus::Counter>& writes =
      add(prometheus::BuildCounter(), "weft_api_writes_total",
          "Writes to the API server, by kind and result.");
  prometheus::Family<prometheus::Counter>& watch_failures =
      add(prometheus::BuildCounter(), "weft_watch_failures_total",
          "Lists and watches that failed, by collection.");
  prometheus::Histogram& probe_seconds =
      add(prometheus::BuildHistogram(), "weft_probe_duration_seconds", "Time to answer /healthz.")
          .Add({}, latency_buckets());
  prometheus::Histogram& round_seconds =
      add(prometheus::BuildHistogram(), "weft_round_duration_seconds",
          "Time to apply one batch of changes and plan.")
          .Add({}, latency_buckets());
  prometheus::Histogram& planning_seconds =
      add(prometheus::BuildHistogram(), "weft_planning_duration_seconds",
          "Time to apply one batch of changes and plan, for batches in which a pod was planned.")
          .Add({}, latency_buckets());
  prometheus::Histogram& wait_seconds =
      add(prometheus::BuildHistogram(), "weft_wait_duration_seconds",
          "Time from a pod's creation to its Binding.")
          .Add({}, wait_buckets());
  prometheus::Family<prometheus::Counter>& decisions =
      add(prometheus::BuildCounter(), "weft_decisions_total",
          "Pods bound, told why they wait, or evicted, by reason.");
  prometheus::Family<prometheus::Counter>& evictions =
      add(prometheus::BuildCounter(), "weft_evictions_total", "Pods evicted, by reason.");
  prometheus::Family<prometheus::Histogram>& queue_wait_seconds =
      add(prometheus::BuildHistogram(), "weft_queue_model_wait_duration_seconds",
          "Time from a pod's creation to its Binding, by queue and GPU model.");
  prometheus::Family<prometheus::Counter>& queue_evictions =
      add(prometheus::BuildCounter(), "weft_queue_model_evictions_total",
          "Pods that weft evicted, by their queue, their GPU model and the reason.");
  prometheus::Family<prometheus::Counter>& pod_locality =
      add(prometheus::BuildCounter(), "weft_pod_locality_total",
          "GPU pods bound, by how their GPUs are interconnected.");
  prometheus::Family<prometheus::Counter>& gang_locality =
      add(prometheus::BuildCounter(), "weft_gang_locality_total",
          "Gangs started, by the narrowest topology level that contains all members.");
  prometheus::Family<prometheus::Counter>& questions =
      add(prometheus::BuildCounter(), "weft_grpc_calls_total",
          "Calls over gRPC, by method and status code.");
  prometheus::Family<prometheus::Counter>& forwarded =
      add(prometheus::BuildCounter(), "weft_forwarded_calls_total",
          "Calls forwarded to the leader, by result.");
  prometheus::Family<prometheus::Gauge>& expiry =
      add(prometheus::BuildGauge(), "weft_certificate_expiry_timestamp_seconds",
          "When the certificate in use expires.");
  prometheus::Gauge& leader = gauge("weft_leader", "1 on the replica that plans and writes.");
  prometheus::Gauge& ready =
      gauge("weft_ready",
            "1 once the leader has listed the cluster's state, or a follower knows a leader.");
  prometheus::Gauge& settings_valid =
      gauge("weft_settings_valid", "0 while a settings ConfigMap is rejected as invalid.");
};

// Prometheus sees no increase in a counter that first appears at 1, so the known series are created
// at 0.
Metrics::Metrics() : families_(std::make_unique<Families>()) {
  Families& all = *families_;
  set_settings_valid(true);
  all.decisions.Add({{"result", "bound"}, {"reason", "Placed"}});
  for (int i = 0; i < kReasonCount; ++i) {
    all.decisions.Add(
        {{"result", "waiting"}, {"reason", std::string(name_of(static_cast<Reason>(i)))}});
  }
  for (const char* reason : kEvictionReasons) {
    all.decisions.Add({{"result", "evicted"}, {"reason", reason}});
    all.evictions.Add({{"reason", reason}});
  }
  for (const char* each : {"single", "nvlink", "numa", "spread", "unknown"}) {
    all.pod_locality.Add({{"locality", each}});
  }
  for (const char* level : {"node", "cluster"}) all.gang_locality.Add({{"level", level}});
  for (const char* result : {"done", "failed"}) all.forwarded.Add({{"result", result}});
  for (const char* result : {"done", "gone", "refused", "unclear"}) {
    all.writes.Add({{"kind", "binding"}, {"result", result}});
  }
  all.writes.Add({{"kind", "history"}, {"result", "refused"}});
  for (const char* collection : {"/api/v1/pods", "/api/v1/nodes"}) {
    all.watch_failures.Add({{"collection", collection}});
  }
}

Metrics::~Metrics() = default;

void Metrics::record_call(std::string_view verb, std::string_view result, double seconds) {
  families_->calls.Add({{"verb", std::string(verb)}, {"result", std::string(result)}}).Increment();
  families_->call_seconds.Add({{"verb", std::string(verb)}}, latency_buckets()).Observe(seconds);
}

void Metrics::record_probe(double seconds) { families_->probe_seconds.Observe(seconds); }

void Metrics::record_write(std::string_view kind, std::string_view result) {
  families_->writes.Add({{"kind", std::string(kind)}, {"result", std::string(result)}}).Increment();
}

void Metrics::record_watch_failure(std::string_view collection) {
  families_->watch_failures.Add({{"collection", std::string(collection)}}).Increment();
}

void Metrics::record_round(double seconds, bool planned) {
  families_->round_seconds.Observe(seconds);
  if (planned) families_->planning_seconds.Observe(seconds);
}

void Metrics::record_decision(std::string_view result, std::string_view reason) {
  families_->decisions.Add({{"result", std::string(result)}, {"reason", std::string(reason)}})
      .Increment();
  if (result == "evicted") families_->evictions.Add({{"reason", std::string(reason)}}).Increment();
}

void Metrics::record_binding(const Decision& decision) {
  Families& all = *families_;
  all.wait_seconds.Observe(std::chrono::duration<double>(std::max(decision.waited, 0ms)).count());
  if (!decision.locality.empty()) {
    all.pod_locality.Add({{"locality", std::string(decision.locality)}}).Increment();
  }
  if (!decision.span.empty()) all.gang_locality.Add({{"level", decision.span}}).Increment();
}

void Metrics::record_pod(const PodReport& report) {
  const auto labels_for = [&](const std::string& model) {
    const char* otherwise = report.pod.gpus > 0 ? "unknown" : "none";
    return families_->open_series(report.pod.queue, model.empty() ? otherwise : model);
  };
  if (const auto* bound = std::get_if<PodReport::Bound>(&report.news)) {
    const prometheus::Labels labels = labels_for(bound->model);
    if (!bound->is_new) return;
    const Duration waited = std::max(report.at - report.pod.created, 0ms);
    families_->queue_wait_seconds.Add(labels, wait_buckets())
        .Observe(std::chrono::duration<double>(waited).count());
  }
  if (const auto* evicted = std::get_if<PodReport::Evicted>(&report.news);
      evicted != nullptr && evicted->is_by_weft) {
    prometheus::Labels labels = labels_for(evicted->model);
    labels["reason"] = evicted->reason;
    families_->queue_evictions.Add(labels).Increment();
  }
}

void Metrics::record_question(std::string_view method, std::string_view code) {
  families_->questions.Add({{"method", std::string(method)}, {"code", std::string(code)}})
      .Increment();
}

void Metrics::record_forwarding(bool done) {
  families_->forwarded.Add({{"result", done ? "done" : "failed"}}).Increment();
}

void Metrics::set_settings_valid(bool valid) { families_->settings_valid.Set(valid ? 1 : 0); }

std::string Metrics::scrape(Replica replica) {
  Families& all = *families_;
  all.leader.Set(replica.is_leader ? 1 : 0);
  all.ready.Set(replica.is_ready ? 1 : 0);
  if (!replica.is_leader) set_settings_valid(true);  // Only the leader reads the settings.
  if (const auto time = replica.certificate_expires_at) {
    all.expiry.Add({}).Set(static_cast<double>(time->time_since_epoch() / 1s));
  }
  std::vector<prometheus::MetricFamily> families = all.registry.Collect();
  if (replica.stats) std::ranges::move(to_gauges(*replica.stats), std::back_inserter(families));
  std::ranges::move(replica.workloads, std::back_inserter(families));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace weft
