#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace weft {
namespace {

prometheus::Histogram::BucketBoundaries latency_buckets() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30};
}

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
  prometheus::Histogram& round_seconds =
      add(prometheus::BuildHistogram(), "weft_round_duration_seconds",
          "Time to take in one batch of changes and plan.")
          .Add({}, latency_buckets());
  prometheus::Family<prometheus::Gauge>& waiting_pods =
      add(prometheus::BuildGauge(), "weft_waiting_pods", "Pods that wait, by reason.");
  prometheus::Gauge& held_pods =
      gauge("weft_held_pods", "Pods whose room is held while kube-scheduler gets to them.");
  prometheus::Gauge& pods_at_gate =
      gauge("weft_pods_at_gate", "Held pods that wait in bind for the rest of their gang.");
  prometheus::Gauge& nodes = gauge("weft_nodes", "Nodes that weft may use.");
  prometheus::Gauge& gpus = gauge("weft_gpus", "Healthy GPUs on the nodes that weft may use.");
  prometheus::Gauge& free_gpus =
      gauge("weft_free_gpus", "Healthy GPUs that are neither in use nor held.");
  prometheus::Gauge& reserved_gpus =
      gauge("weft_reserved_gpus", "GPUs, free or not, that are reserved for the first in line.");
  prometheus::Gauge& guarantees_shrunk =
      gauge("weft_guarantees_shrunk", "1 while the guarantees exceed the healthy capacity.");
  prometheus::Gauge& ready = gauge("weft_ready", "1 once the pods that exist are counted.");
  prometheus::Gauge& settings_valid =
      gauge("weft_settings_valid", "0 while a settings ConfigMap is refused.");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) { set_settings_valid(true); }
Metrics::~Metrics() = default;

void Metrics::record_call(std::string_view verb, std::string_view result, double seconds) {
  families_->calls.Add({{"verb", std::string(verb)}, {"result", std::string(result)}}).Increment();
  families_->call_seconds.Add({{"verb", std::string(verb)}}, latency_buckets()).Observe(seconds);
}

void Metrics::record_write(std::string_view kind, std::string_view result) {
  families_->writes.Add({{"kind", std::string(kind)}, {"result", std::string(result)}}).Increment();
}

void Metrics::record_watch_failure(std::string_view collection) {
  families_->watch_failures.Add({{"collection", std::string(collection)}}).Increment();
}

void Metrics::record_round(double seconds) { families_->round_seconds.Observe(seconds); }

void Metrics::set_settings_valid(bool valid) { families_->settings_valid.Set(valid ? 1 : 0); }

std::string Metrics::scrape(const Census& census, bool ready) {
  Families& all = *families_;
  for (int i = 0; i < kReasonCount; ++i) {
    const auto reason = static_cast<Reason>(i);
    const auto count = census.waiting_pods.contains(reason) ? census.waiting_pods.at(reason) : 0;
    all.waiting_pods.Add({{"reason", std::string(name_of(reason))}})
        .Set(static_cast<double>(count));
  }
  all.held_pods.Set(static_cast<double>(census.held_pods));
  all.pods_at_gate.Set(static_cast<double>(census.pods_at_gate));
  all.nodes.Set(static_cast<double>(census.nodes));
  all.gpus.Set(static_cast<double>(census.gpus));
  all.free_gpus.Set(static_cast<double>(census.free_gpus));
  all.reserved_gpus.Set(static_cast<double>(census.reserved_gpus));
  all.guarantees_shrunk.Set(census.guarantees_are_shrunk ? 1 : 0);
  all.ready.Set(ready ? 1 : 0);
  return prometheus::TextSerializer().Serialize(all.registry.Collect());
}

}  // namespace weft
