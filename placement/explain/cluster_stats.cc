#include "placement/explain/cluster_stats.h"

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

double in_units(Dimension dimension, std::int64_t amount) {
  if (dimension == kCpu) return static_cast<double>(amount) / 1000;
  return dimension == kMemory ? static_cast<double>(amount) : to_gpus(amount);
}

std::vector<QueueStats::Resource> list_resources(const Accounts& accounts, QueueId queue,
                                                 const Amounts& used) {
  std::vector<QueueStats::Resource> resources;

  Bounds guarantee = accounts.tree()[queue].guarantee;
  if (gpus_in(guarantee) > 0) guarantee[kGpu] = gpus_in(guarantee);
  for (Dimension each = 0; each < accounts.tree().dimensions(); ++each) {
    const std::optional<std::int64_t> limit = accounts.limit(queue, each);
    if (each >= kFirstModel && !guarantee[each] && !limit) continue;
    const auto stated = [&](std::optional<std::int64_t> amount) {
      return amount ? std::optional(in_units(each, *amount)) : std::nullopt;
    };
    constexpr std::array kNames = {"gpu", "cpu", "memory"};
    resources.push_back(
        {each < kFirstModel ? kNames.at(each) : "gpu/" + accounts.tree().model(each),
         in_units(each, used[each]), stated(guarantee[each]), stated(limit)});
  }
  return resources;
}

void count_pod(const Pod& pod, const State& state, QueueStats& queue) {
  if (pod.phase == Phase::bound) ++queue.running_pods;
  if (const std::optional<Meter>& meter = pod.entry.meter) {
    queue.cost_per_hour += to_gpus(meter->gpu_parts) * meter->cost_per_hour;
    queue.watts += to_gpus(meter->gpu_parts) * meter->watts;
    if (pod.idle.since != kNever) queue.idle_gpus += to_gpus(meter->gpu_parts);
  }
  if (!pod.waits()) return;
  ++queue.waiting_pods;
  if (!is_cured_by_waiting(pod.reason())) return;
  queue.waiting_gpus += pod.gpus_asked();
  queue.oldest_wait = std::max(queue.oldest_wait, state.accounting().now() - pod.spec.created);
}

std::vector<QueueStats> count_queues(const State& state, const Reservations& reservations) {
  const Accounts& accounts = state.accounting().accounts();
  const QueueTree& tree = accounts.tree();
  std::vector<QueueStats> by_id(tree.queues().size());
  for (const auto& [uid, pod] : state.pods()) {
    const QueueId queue = pod.waits() ? pod.gang->queue : pod.entry.charge.scope.queue;
    if (queue == kNoQueue) continue;
    for (const QueueId id : tree[queue].path) count_pod(pod, state, by_id[id]);
  }

  for (const auto& [arrival, bypass] : state.accounting().bypassing()) {
    for (const QueueId id : tree[bypass.queue].path) {
      by_id[id].bypassing_gpus += to_gpus(bypass.gpu_parts);
    }
  }

  // A preemptor is charged while its victims still are, but it uses nothing yet.
  std::vector<Amounts> not_in_use(by_id.size());
  for (const Reservation& each : reservations.all(Reservation::Kind::preemption)) {
    if (each.charge.scope.queue == kNoQueue) continue;
    for (const QueueId id : tree[each.charge.scope.queue].path) {
      not_in_use[id] += each.charge.amounts;
    }
  }

  RecentUse recent = accounts.recent_use();
  const auto budgets = measure_budgets(tree, state.accounting().ledger(), state.accounting().now());
  std::map<std::vector<std::string_view>, QueueId, NaturalOrder> in_order;
  for (QueueId id = 0; id < by_id.size(); ++id) {
    if (tree[id].key != tree[id].spec.name) continue;  // A parent's leaf for its own pods.
    std::vector<std::string_view> path;
    for (const QueueId each : tree[id].path) path.insert(path.begin(), tree[each].key);
    in_order[path] = id;
  }
  std::vector<QueueStats> queues;
  for (const auto& [path, id] : in_order) {
    QueueStats& queue = queues.emplace_back(std::move(by_id[id]));
    queue.name = tree[id].key;
    if (const std::optional<QueueStop> stop = accounts.find_stop(id)) {
      queue.stop_reason = stop->is_pause() ? Reason::paused : Reason::over_budget;
      queue.stopped_by = tree[stop->queue].spec.name;
    }
    if (const auto budget = budgets.find(id); budget != budgets.end()) {
      queue.budget = budget->second;
    }
    if (path.size() > 1) queue.parent = path[path.size() - 2];
    queue.weight = tree[id].spec.weight;
    Amounts used = accounts.use(id).beyond(not_in_use[id]);
    const Amounts& scavenged = accounts.use_of_limit_only(id);
    queue.borrowed_gpus = to_gpus(GuaranteeUse(tree[id], used).borrowed() + scavenged[kGpu]);
    queue.resources = list_resources(accounts, id, used += scavenged);
    queue.recently_borrowed_gpu_hours = recent[queue.name];
  }
  return queues;
}

std::optional<std::int64_t> find_budget(const Settings& settings, const Network& network,
                                        DomainId id) {
  std::optional<std::int64_t> general;
  std::optional<std::int64_t> own;
  for (const PowerBudget& budget : settings.power) {
    if (network.depth_of(budget.level) != network[id].depth) continue;
    if (budget.domain.empty()) general = budget.watts;
    if (budget.domain == network[id].name) own = budget.watts;
  }
  return own ? own : general;
}

void count_nodes(const State& state, const Reservations& reservations, const Planner& planner,
                 ClusterStats& stats) {
  const Network& network = planner.networks().for_layout({});
  std::vector<GpuTally> tallies(network.size());
  GpuCounter counter(state, reservations, planner.mix());
  stats.by_node.resize(state.cluster().nodes().size());
  for (const Node& node : state.cluster().nodes()) {
    if (!node.in_pool) continue;
    ++stats.nodes;
    stats.gpus += node.usable_cards();
    stats.free_gpus += node.sharing.gpus_are_slices ? 0 : node.free_resources().gpus;
    const auto index = static_cast<std::size_t>(state.cluster().id_of(node));
    const GpuTally& tally = stats.by_node[index] = counter.count(node);
    if (tally.total() > 0) stats.models[node.product.empty() ? "unknown" : node.product] += tally;
    const DomainId leaf = *network.leaf_of(index);
    for (std::size_t depth = 0; depth < network.node_depth(); ++depth) {
      tallies[network.ancestor(leaf, depth)] += tally;
    }
  }
  stats.domains.push_back({"cluster", "all", tallies[Network::kRoot]});
  for (std::size_t depth = 1; depth < network.node_depth(); ++depth) {
    for (const auto& [name, id] : network.name_domains(depth)) {
      if (tallies[id].total() == 0) continue;
      stats.domains.push_back({std::string(network.name_of_depth(depth)), name, tallies[id],
                               find_budget(state.settings(), network, id)});
    }
  }
}

}  // namespace

ClusterStats take_stats(const State& state, const Reservations& reservations,
                        const Planner& planner) {
  ClusterStats stats{.guarantees_are_shrunk = !state.guarantee_warning().empty(),
                     .queues = count_queues(state, reservations)};
  count_nodes(state, reservations, planner, stats);
  for (const auto& [arrival, bypass] : state.accounting().bypassing()) {
    const std::string& queue = state.accounting().tree()[bypass.queue].spec.name;
    stats.bypassing_gpus[{bypass.pod->spec.ref.ns, queue}] += to_gpus(bypass.gpu_parts);
  }
  for (const Reservation& head : reservations.all(Reservation::Kind::queue_head)) {
    if (head.keeps_gpus_idle()) stats.reserved_gpus += to_gpus(head.charge.amounts[kGpu]);
  }
  for (const auto& [uid, pod] : state.pods()) {
    stats.held_pods += pod.holds() ? 1 : 0;
    stats.pods_at_gate += pod.phase == Phase::at_gate ? 1 : 0;
    if (!pod.waits()) continue;
    ++stats.waiting_pods[pod.reason()];
    stats.waiting_gpus[pod.reason()] += pod.gpus_asked();
  }
  return stats;
}

}  // namespace weft
