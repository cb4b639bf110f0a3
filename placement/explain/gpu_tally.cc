#include "placement/explain/gpu_tally.h"

#include <algorithm>

namespace weft {
namespace {

std::int64_t parts_on(const std::map<NodeId, std::int64_t>& parts, NodeId node) {
  const auto found = parts.find(node);
  return found == parts.end() ? 0 : found->second;
}

}  // namespace

GpuTally& GpuTally::operator+=(const GpuTally& more) {
  allocated += more.allocated;
  free += more.free;
  stranded += more.stranded;
  failed += more.failed;
  watts += more.watts;
  tainted += more.tainted;
  bypassing += more.bypassing;
  return *this;
}

GpuCounter::GpuCounter(const State& state, const Reservations& reservations, const RequestMix& mix)
    : state_(state), mix_(mix) {
  for (const Reservation& member : reservations.all(Reservation::Kind::member)) {
    for (const Allocation& each : member.allocations) {
      reserved_parts_[each.node] += state.cluster()[each.node].parts_of(each.resources);
    }
  }
  for (const auto& [arrival, bypass] : state.accounting().bypassing()) {
    bypassing_parts_[bypass.pod->allocation->node] += bypass.gpu_parts;
  }
}

GpuTally GpuCounter::count(const Node& node) {
  // A node can be overcommitted, as when another scheduler's pod takes a reserved GPU.
  const std::int64_t parts = std::min(count_allocated_parts(node), node.usable_cards() * kWholeGpu);
  const auto usable = static_cast<double>(node.usable_cards());
  GpuTally tally{.allocated = to_gpus(parts),
                 .failed = std::max(static_cast<double>(node.topology.gpus.size()) - usable, 0.0),
                 .watts = static_cast<double>(node.watts_of(parts)),
                 .bypassing = to_gpus(
                     std::min(parts, parts_on(bypassing_parts_, state_.cluster().id_of(node))))};
  const double idle = usable - tally.allocated;
  if (idle <= 0) return tally;
  if (!node.takes_pods()) {
    tally.stranded = idle;
  } else if (has_taint_against_most(node)) {
    tally.stranded = tally.tainted = idle;
  } else if (!node.sharing.gpus_are_slices && lacks_room_for_most(node)) {
    tally.stranded = std::min(idle, static_cast<double>(node.free_resources().gpus));
  }
  tally.free = idle - tally.stranded;
  return tally;
}

// A failed GPU counts as failed, even if a pod still has it.
std::int64_t GpuCounter::count_allocated_parts(const Node& node) const {
  const NodeId id = state_.cluster().id_of(node);
  std::int64_t parts = 0;
  if (node.sharing.any()) {
    // Shares of different cards do not add up before they are weighed.
    parts = parts_on(reserved_parts_, id);
    for (const Pod* pod : state_.accounting().pods_on_node(id)) {
      parts += node.parts_of(pod->allocation->resources);
    }
  } else {
    parts = node.parts_of(node.usage.resources());
  }
  for (const GpuIndex card : node.usage.gpus() & GpuSet::first(node.topology.gpus.size())) {
    if (node.topology.gpus[card].healthy == false) parts -= kWholeGpu;
  }
  return std::max<std::int64_t>(parts, 0);
}

// Only the pods that fit the empty node count, since no packing could help the others. A node that
// runs no more than its daemons counts as empty.
bool GpuCounter::lacks_room_for_most(const Node& node) const {
  const FreeResources free = node.free_resources();
  const FreeResources all{node.usable_gpus(), node.size.cpu_milli, node.size.memory_bytes};
  const auto is_nearly = [](std::int64_t part, std::int64_t whole) {
    return part >= whole - whole / 10;
  };
  if (free.gpus == all.gpus && is_nearly(free.cpu_milli, all.cpu_milli) &&
      is_nearly(free.memory_bytes, all.memory_bytes)) {
    return false;
  }
  std::int64_t lead = 0;
  for (const auto& [size, pods] : mix_.sizes()) {
    const FreeResources wanted{size.gpus, size.cpu_milli, size.memory_bytes};
    if (FreeResources(all).take(wanted)) lead += FreeResources(free).take(wanted) ? -pods : pods;
  }
  return lead > 0;
}

bool GpuCounter::has_taint_against_most(const Node& node) {
  std::vector<Taint> hard;
  std::vector<std::string> key;
  for (const Taint& taint : node.spec.taints) {
    if (taint.is_soft()) continue;
    hard.push_back(taint);
    key.insert(key.end(), {taint.key, taint.value, taint.effect});
  }
  if (hard.empty()) return false;
  const auto [verdict, is_new] = verdicts_.try_emplace(std::move(key));
  if (is_new) verdict->second = keeps_most_out(hard);
  return verdict->second;
}

// While there are no GPU pods to judge by, they are assumed to tolerate the usual taints.
bool GpuCounter::keeps_most_out(const std::vector<Taint>& taints) {
  if (!tolerant_) tolerant_ = group_by_tolerations();
  if (tolerant_->empty()) {
    return !std::ranges::all_of(taints, [this](const Taint& taint) { return is_usual(taint); });
  }
  std::int64_t lead = 0;
  for (const Tolerant& group : *tolerant_) {
    const auto is_tolerated = [&](const Taint& taint) { return group.rules->tolerates(taint); };
    lead += std::ranges::all_of(taints, is_tolerated) ? -group.pods : group.pods;
  }
  return lead > 0;
}

// Clusters keep other pods off their GPU nodes with a taint that is named after the GPUs' resource,
// or with one of their own that all those nodes have.
bool GpuCounter::is_usual(const Taint& taint) const {
  return taint.key.ends_with("/gpu") ||
         std::ranges::all_of(state_.cluster().nodes(), [&](const Node& node) {
           return !node.in_pool || node.usable_cards() == 0 ||
                  std::ranges::count(node.spec.taints, taint) > 0;
         });
}

std::vector<GpuCounter::Tolerant> GpuCounter::group_by_tolerations() const {
  const auto by_tolerations = [](const NodeRules* a, const NodeRules* b) {
    return a->tolerations < b->tolerations;
  };
  std::map<const NodeRules*, std::int64_t, decltype(by_tolerations)> counts;
  for (const auto& [uid, pod] : state_.pods()) {
    if (pod.spec.ours && pod.gpus_asked() > 0) ++counts[&pod.spec.request.rules];
  }
  std::vector<Tolerant> groups;
  groups.reserve(counts.size());
  for (const auto& [rules, pods] : counts) groups.push_back({rules, pods});
  return groups;
}

}  // namespace weft
