// The ListQueues and GetClusterMap queries.
#include <algorithm>

#include "base/text.h"
#include "placement/actions/candidates.h"
#include "placement/explain/cluster_stats.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

constexpr std::size_t kMostBypassingPodsListed = 10;

void set_tally(v1::GpuTally* out, const GpuTally& tally) {
  out->set_allocated(tally.allocated);
  out->set_free(tally.free);
  out->set_stranded(tally.stranded);
  out->set_failed(tally.failed);
  out->set_watts(tally.watts);
  out->set_tainted(tally.tainted);
  out->set_bypassing(tally.bypassing);
}

void set_levers(const QueueStats& queue, v1::Queue& out) {
  if (queue.stop_reason) out.set_stop_reason(std::string(name_of(*queue.stop_reason)));
  out.set_stopped_by(queue.stopped_by);
  if (!queue.budget) return;
  v1::Queue::Budget& budget = *out.mutable_budget();
  budget.set_gpu_hours(queue.budget->budget.gpu_hours);
  budget.set_per(std::string(name_of(queue.budget->budget.period)));
  budget.set_used_gpu_hours(queue.budget->gpu_hours);
  set_time(budget.mutable_resets(), queue.budget->resets_at);
}

void set_window(const Cluster& cluster, const WindowReservation& reservation,
                v1::ClusterMap::Window& out) {
  const Window& window = reservation.window;
  out.set_name(window.name);
  set_time(out.mutable_from(), window.from);
  set_time(out.mutable_until(), window.until);
  out.set_queue(window.queue);
  out.set_gpus(static_cast<int>(window.gpus));
  std::set<std::string, NaturalOrder> nodes;
  for (const Allocation& each : reservation.allocations) nodes.insert(cluster[each.node].spec.name);
  for (const std::string& node : nodes) out.add_nodes(node);
}

// `unnamed` are the GPUs on which the map shows the pods whose GPUs are not known.
void mark_bypassing(const Scheduler& scheduler, const Node& node, GpuSet unnamed,
                    v1::ClusterMap::Node& out) {
  const Accounting& accounting = scheduler.accounting();
  GpuSet cards;
  std::int64_t parts_left = 0;
  for (const Pod* pod : accounting.pods_on_node(scheduler.cluster().id_of(node))) {
    const auto bypass = accounting.bypassing().find(pod->arrival);
    if (bypass == accounting.bypassing().end()) continue;
    set_name(out.add_bypassing_pods(), pod->spec.ref);
    const GpuSet own = pod->allocation->gpus | cards_of(pod->allocation->slices);
    cards = cards | own;
    if (own.empty()) parts_left += bypass->second.gpu_parts;
  }
  for (const GpuIndex card : unnamed) {
    if (parts_left > 0) cards.add(card);
    parts_left -= kWholeGpu;
  }
  for (const GpuIndex card : cards& GpuSet::first(node.topology.gpus.size())) {
    out.mutable_gpus(static_cast<int>(card))->set_bypassing(true);
  }
}

void map_gpus(const Scheduler& scheduler, const Node& node, v1::ClusterMap::Node& out) {
  std::vector<std::int64_t> parts(node.topology.gpus.size());
  const auto is_there = [&](GpuIndex card) { return card < parts.size(); };
  for (const GpuIndex card : node.usage.gpus() & GpuSet::first(parts.size())) {
    parts[card] = kWholeGpu;
  }
  for (const auto& [key, amount] : node.usage.slices()) {
    const auto pool = std::ranges::find(node.sharing.pools, key.resource, &Pool::resource);
    if (is_there(key.card)) {
      parts[key.card] += amount * (pool == node.sharing.pools.end() ? 1 : pool->parts_each);
    }
  }
  // weft does not know which GPUs another scheduler's pods use, so the map shows those pods on the
  // last free GPUs.
  GpuSet unnamed;
  for (GpuIndex card = parts.size(); card-- > 0 && unnamed.size() < node.unnamed_gpus();) {
    if (!node.free_gpus().has(card)) continue;
    parts[card] = kWholeGpu;
    unnamed.add(card);
  }
  for (GpuIndex card = 0; card < parts.size(); ++card) {
    v1::ClusterMap::Gpu& gpu = *out.add_gpus();
    gpu.set_index(static_cast<int>(card));
    gpu.set_allocated(std::min(to_gpus(parts[card]), 1.0));
    gpu.set_failed(node.topology.gpus[card].healthy == false);
  }
  for (const Pod* pod : scheduler.accounting().pods_on_node(scheduler.cluster().id_of(node))) {
    for (const GpuIndex card : pod->allocation->gpus | cards_of(pod->allocation->slices)) {
      if (!is_there(card)) continue;
      v1::ClusterMap::Gpu& gpu = *out.mutable_gpus(static_cast<int>(card));
      gpu.set_idle((gpu.pods().empty() || gpu.idle()) && pod->idle.since != kNever);
      set_name(gpu.add_pods(), pod->spec.ref);
    }
  }
  mark_bypassing(scheduler, node, unnamed, out);
}

void add_idle_pods(const Scheduler& scheduler, v1::ClusterMap& map) {
  const Accounting& accounting = scheduler.accounting();
  std::vector<Pod*> pods = accounting.all_pods();
  std::erase_if(pods, [](const Pod* pod) { return pod->idle.since == kNever; });
  std::ranges::stable_sort(pods, {}, [](const Pod* pod) { return pod->idle.since; });
  for (const Pod* pod : pods) {
    const Node& node = scheduler.cluster()[pod->allocation->node];
    v1::ClusterMap::IdlePod& out = *map.add_idle_pods();
    set_name(out.mutable_pod(), pod->spec.ref);
    if (const std::string job = pod->membership().job(); !job.empty()) {
      set_name(out.mutable_job(), PodRef{.ns = pod->spec.ref.ns, .name = job});
    }
    if (pod->spec.ours) out.set_queue(accounting.tree()[pod->entry.charge.scope.queue].spec.name);
    out.set_node(node.spec.name);
    out.set_gpus(to_gpus(node.parts_of(pod->allocation->resources)));
    out.set_idle_seconds(
        static_cast<double>(std::max<Duration>(accounting.now() - pod->idle.since, 0s) / 1s));
    out.set_warned(pod->idle.warned_at >= pod->idle.since);
    out.set_first_victim(pod->idle.is_first_victim() &&
                         accounting.now() >= protected_until(*pod, accounting.tree()));
  }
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
    set_levers(queue, out);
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

v1::ClusterMap map_cluster(const Scheduler& scheduler) {
  v1::ClusterMap map;
  const ClusterStats stats = scheduler.stats();
  const std::vector<DomainStats>& domains = stats.domains;
  set_tally(map.mutable_tally(), domains.front().gpus);
  for (const DomainStats& domain : std::span(domains).subspan(1)) {
    v1::ClusterMap::Domain& out = *map.add_domains();
    out.set_level(domain.level);
    out.set_name(domain.name);
    set_tally(out.mutable_tally(), domain.gpus);
    if (domain.budget_watts) out.set_budget_watts(static_cast<double>(*domain.budget_watts));
  }

  const Network& network = scheduler.network();
  std::vector<std::string> names(network.size());
  for (std::size_t depth = 1; depth < network.node_depth(); ++depth) {
    map.add_levels(std::string(network.name_of_depth(depth)));
    for (const auto& [name, id] : network.name_domains(depth)) names[id] = name;
  }
  std::set<NodeId> reserved;
  for (const Reservation& head : scheduler.reservations().all(Reservation::Kind::queue_head)) {
    if (!head.keeps_gpus_idle()) continue;
    for (const Allocation& allocation : head.allocations) reserved.insert(allocation.node);
  }
  for (const DomainId leaf : network.list_leaves_for_people()) {
    const auto id = static_cast<NodeId>(network[leaf].host);
    const Node& node = scheduler.cluster()[id];
    const GpuTally& tally = stats.by_node[network[leaf].host];
    if (tally.total() == 0) continue;
    v1::ClusterMap::Node& out = *map.add_nodes();
    out.set_name(node.spec.name);
    for (std::size_t depth = 1; depth < network.node_depth(); ++depth) {
      out.add_domains(names[network.ancestor(leaf, depth)]);
    }
    out.set_model(node.product);
    out.set_takes_pods(node.takes_pods());
    out.set_reserved(reserved.contains(id));
    set_tally(out.mutable_tally(), tally);
    map_gpus(scheduler, node, out);
  }
  for (const WindowReservation& each : scheduler.reservations().windows().all()) {
    set_window(scheduler.cluster(), each, *map.add_windows());
  }
  add_idle_pods(scheduler, map);
  return map;
}

}  // namespace weft
