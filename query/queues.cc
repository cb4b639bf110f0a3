// The ListQueues query.
#include "placement/explain/cluster_stats.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

constexpr std::size_t kMostBypassingPodsListed = 10;

void set_controls(const QueueStats& queue, v1::Queue& out) {
  if (queue.stop_reason) out.set_stop_reason(std::string(name_of(*queue.stop_reason)));
  out.set_stopped_by(queue.stopped_by);
  if (!queue.budget) return;
  v1::Queue::Budget& budget = *out.mutable_budget();
  budget.set_gpu_hours(queue.budget->budget.gpu_hours);
  budget.set_per(std::string(name_of(queue.budget->budget.period)));
  budget.set_used_gpu_hours(queue.budget->gpu_hours);
  set_time(budget.mutable_resets(), queue.budget->resets_at);
}

}  // namespace

v1::ListQueuesResponse list_queues(const Scheduler& scheduler) {
  std::map<std::string_view, std::vector<const Pod*>> bypassing;
  for (const auto& [arrival, bypass] : scheduler.accounting().bypassing()) {
    auto& pods = bypassing[scheduler.accounting().tree()[bypass.queue].spec.name];
    if (pods.size() < kMostBypassingPodsListed) pods.push_back(bypass.pod);
  }
  v1::ListQueuesResponse response;
  for (const QueueStats& queue : scheduler.stats().queues) {
    v1::Queue& out = *response.add_queues();
    out.set_name(queue.name);
    out.set_parent(queue.parent);
    out.set_weight(queue.weight);
    out.set_running_pods(queue.running_pods);
    out.set_waiting_pods(queue.waiting_pods);
    out.set_waiting_gpus(queue.waiting_gpus);
    out.set_oldest_wait_seconds(static_cast<double>(queue.oldest_wait / 1s));
    out.set_borrowed_gpus(queue.borrowed_gpus);
    out.set_recently_borrowed_gpu_hours(queue.recently_borrowed_gpu_hours);
    out.set_cost_per_hour(queue.cost_per_hour);
    out.set_bypassing_gpus(queue.bypassing_gpus);
    set_controls(queue, out);
    if (const auto pods = bypassing.find(queue.name); pods != bypassing.end()) {
      for (const Pod* pod : pods->second) set_name(out.add_bypassing_pods(), pod->spec.ref);
    }
    for (const QueueStats::Resource& resource : queue.resources) {
      v1::Queue::Resource& each = *out.add_resources();
      each.set_name(resource.name);
      each.set_used(resource.used);
      if (resource.guaranteed) each.set_guaranteed(*resource.guaranteed);
      if (resource.limit) each.set_limit(*resource.limit);
    }
  }
  return response;
}

}  // namespace weft
