#include "server/api/gauges.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

// Limits the metrics' cardinality. Domains and models come from node labels, so nothing else bounds
// their number.
constexpr int kMostOfAKind = 500;
constexpr const char* kOthers = "(others)";

class Gauges {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void add(const std::string& name, const char* help, auto value, Labels labels = {}) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) family = {"weft_" + name, help, prometheus::MetricType::Gauge};
    family.metric.push_back({.label = std::move(labels), .gauge = {static_cast<double>(value)}});
  }

  void add_tally(const std::string& name, const char* help, const GpuTally& tally, Labels labels) {
    labels.push_back({"state", ""});
    for (const auto& [state, gpus] :
         {std::pair("allocated", tally.allocated), std::pair("free", tally.free),
          std::pair("stranded", tally.stranded), std::pair("failed", tally.failed)}) {
      labels.back().value = state;
      add(name, help, gpus, labels);
    }
  }

  std::vector<prometheus::MetricFamily> take() && {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return all;
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

void add_domains(Gauges& gauges, const ClusterStats& stats) {
  std::map<std::pair<std::string, std::string>, DomainStats> domains;
  std::map<std::string, int> counts;
  for (const DomainStats& domain : stats.domains) {
    const bool has_own_series = ++counts[domain.level] <= kMostOfAKind;
    DomainStats& sum = domains[{domain.level, has_own_series ? domain.name : kOthers}];
    sum.gpus += domain.gpus;
    if (has_own_series) sum.budget_watts = domain.budget_watts;
  }
  for (const auto& [key, domain] : domains) {
    const Gauges::Labels labels = {{"level", key.first}, {"domain", key.second}};
    gauges.add_tally("domain_gpus", "GPUs in each domain of the network, by state.", domain.gpus,
                     labels);
    gauges.add("power_watts", "The rated power of the GPUs that are allocated.", domain.gpus.watts,
               labels);
    if (domain.budget_watts) {
      gauges.add("power_budget_watts", "The domain's power budget.", *domain.budget_watts, labels);
    }
  }

  std::map<std::string, GpuTally> models;
  for (const auto& [model, tally] : stats.models) {
    models[models.size() < kMostOfAKind ? model : kOthers] += tally;
  }
  for (const auto& [model, tally] : models) {
    gauges.add_tally("model_gpus", "GPUs of each model, by state.", tally, {{"model", model}});
  }
}

void add_bypassing(Gauges& gauges, const ClusterStats& stats) {
  std::map<std::pair<std::string, std::string>, double> sums;
  for (const auto& [key, gpus] : stats.bypassing_gpus) {
    sums[{sums.size() < kMostOfAKind ? key.first : kOthers, key.second}] += gpus;
  }
  for (const auto& [key, gpus] : sums) {
    gauges.add("bypassing_gpus",
               "GPUs of the pods that another scheduler has placed in a queue's namespace.", gpus,
               {{"namespace", key.first}, {"queue", key.second}});
  }
}

void add_queue(Gauges& gauges, const QueueStats& queue) {
  const Gauges::Labels own = {{"queue", queue.name}};
  gauges.add("queue_info", "1 for each queue. A parent's figures include its children's.", 1,
             {own[0], {"parent", queue.parent}});
  gauges.add("queue_waiting_gpus", "GPUs requested by the queue's waiting pods.",
             queue.waiting_gpus, own);
  gauges.add("queue_oldest_wait_seconds", "The age of the queue's oldest waiting pod.",
             queue.oldest_wait / 1s, own);
  gauges.add("queue_cost_per_hour", "The hourly cost of the GPUs of the queue's bound pods.",
             queue.cost_per_hour, own);
  gauges.add("queue_power_watts", "The rated power of the GPUs of the queue's bound pods.",
             queue.watts, own);
  gauges.add("queue_borrowed_gpus", "The queue's GPUs that no guarantee covers, model by model.",
             queue.borrowed_gpus, own);
  for (const QueueStats::Resource& resource : queue.resources) {
    const Gauges::Labels labels = {own[0], {"resource", resource.name}};
    gauges.add("queue_used", "The usage charged to the queue, in GPUs, cores or bytes.",
               resource.used, labels);
    if (resource.guaranteed) {
      gauges.add("queue_guaranteed", "The queue's guarantee, as its settings state it.",
                 *resource.guaranteed, labels);
    }
    if (resource.limit) {
      gauges.add("queue_limit", "The queue's limit, including the grants in force.",
                 *resource.limit, labels);
    }
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> to_gauges(const ClusterStats& stats) {
  Gauges gauges;
  gauges.add("nodes", "Nodes that weft may use.", stats.nodes);
  gauges.add("gpus", "Healthy GPUs on the nodes that weft may use.", stats.gpus);
  gauges.add("free_gpus", "Healthy GPUs that are neither in use nor held.", stats.free_gpus);
  gauges.add("held_pods", "Pods that have an allocation and are not bound yet.", stats.held_pods);
  gauges.add("pods_at_gate", "Held pods that wait in bind for the rest of their gang.",
             stats.pods_at_gate);
  gauges.add("reserved_gpus",
             "GPUs, free or not, that are kept for the heads of the scheduling queue.",
             stats.reserved_gpus);
  gauges.add("guarantees_shrunk", "1 while the guarantees exceed the healthy capacity.",
             stats.guarantees_are_shrunk ? 1 : 0);
  for (int i = 0; i < kReasonCount; ++i) {
    const auto reason = static_cast<Reason>(i);
    const Gauges::Labels labels = {{"reason", std::string(name_of(reason))}};
    const bool any = stats.waiting_pods.contains(reason);
    gauges.add("waiting_pods", "Pods that wait, by reason.",
               any ? stats.waiting_pods.at(reason) : 0, labels);
    gauges.add("unmet_demand_gpus", "GPUs that waiting pods ask for, by reason.",
               any ? stats.waiting_gpus.at(reason) : 0, labels);
  }
  add_domains(gauges, stats);
  add_bypassing(gauges, stats);
  for (const QueueStats& queue : stats.queues) add_queue(gauges, queue);
  return std::move(gauges).take();
}

}  // namespace weft
