#include "server/api/gauges.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

// Limits the metrics' cardinality. Domains and models come from node labels, so nothing else bounds
// their number.
constexpr int kMostOfAKind = 500;
constexpr const char* kOthers = "(others)";

void add_tally(Gauges& gauges, const std::string& name, const char* help, const GpuTally& tally,
               Gauges::Labels labels) {
  labels.push_back({"state", ""});
  for (const auto& [state, gpus] :
       {std::pair("allocated", tally.allocated), std::pair("free", tally.free),
        std::pair("stranded", tally.stranded), std::pair("failed", tally.failed)}) {
    labels.back().value = state;
    gauges.add(name, help, gpus, labels);
  }
}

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
    add_tally(gauges, "domain_gpus", "GPUs in each domain of the network, by state.", domain.gpus,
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
    add_tally(gauges, "model_gpus", "GPUs of each model, by state.", tally, {{"model", model}});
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
  gauges.add("queue_idle_gpus", "GPUs that the queue's pods hold and are measured not to use.",
             queue.idle_gpus, own);
  gauges.add("queue_borrowed_gpus", "The queue's GPUs that no guarantee covers, model by model.",
             queue.borrowed_gpus, own);
  gauges.add("queue_stopped", "1 while the queue is paused or past its budget, or an ancestor is.",
             queue.stop_reason ? 1 : 0, own);
  if (queue.budget) {
    gauges.add("queue_budget_gpu_hours", "The queue's budget for one period.",
               queue.budget->budget.gpu_hours, own);
    gauges.add("queue_budget_used_gpu_hours", "What it has used in the current period.",
               queue.budget->gpu_hours, own);
  }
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

void add_demand(Gauges& gauges, const std::vector<Demand>& all) {
  std::map<std::pair<std::string, std::string>, Demand> sums;
  for (const Demand& each : all) {
    const std::string model = each.model.empty() ? "unknown" : each.model;
    Demand& sum = sums[{each.queue, sums.size() < kMostOfAKind ? model : kOthers}];
    sum.used_gpus += each.used_gpus;
    sum.waiting_gpus += each.waiting_gpus;
    sum.oldest_wait = std::max(sum.oldest_wait, each.oldest_wait);
  }
  for (const auto& [key, sum] : sums) {
    const Gauges::Labels labels = {{"queue", key.first}, {"model", key.second}};
    gauges.add("queue_model_used_gpus", "GPUs of each model that the queue's own pods use.",
               sum.used_gpus, labels);
    gauges.add("queue_model_unmet_demand_gpus",
               "GPUs that the queue's own pods wait for, by the model that they can use.",
               sum.waiting_gpus, labels);
    gauges.add("queue_model_oldest_wait_seconds", "The age of the oldest of those waiting pods.",
               sum.oldest_wait / 1s, labels);
  }
}

}  // namespace

MetricFamilies to_gauges(const ClusterStats& stats) {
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
  add_demand(gauges, stats.demand);
  for (const QueueStats& queue : stats.queues) add_queue(gauges, queue);
  return std::move(gauges).take();
}

}  // namespace weft
