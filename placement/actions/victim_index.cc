#include "placement/actions/victim_index.h"

#include <algorithm>

#include "placement/actions/candidates.h"

namespace weft {
namespace {

std::int64_t usable_parts(const Allocation& allocation, const Node& node) {
  if (!node.sharing.cards.contains(cards_of(allocation.slices))) return 0;
  const std::int64_t failed = (allocation.gpus - node.healthy).size() * kWholeGpu;
  return std::max<std::int64_t>(node.parts_of(allocation.resources) - failed, 0);
}

}  // namespace

std::span<const VictimIndex::Records> VictimIndex::update() {
  const bool have_pdbs_changed =
      std::exchange(pdb_edition_, state_.pdbs().edition()) != state_.pdbs().edition();
  nodes_.resize(state_.cluster().nodes().size());
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const auto id = static_cast<NodeId>(index);
    const std::uint64_t revision = state_.accounting().revision_of(id);
    if (std::exchange(nodes_[index].revision, revision) != revision || have_pdbs_changed) {
      read(id, nodes_[index]);
    }
  }
  return nodes_;
}

void VictimIndex::read(NodeId id, Records& records) const {
  const Node& node = state_.cluster()[id];
  FreeResources free{node.usable_cards() * kWholeGpu, node.size.cpu_milli, node.size.memory_bytes};
  records.pods.clear();
  for (const Pod* pod : state_.accounting().pods_on_node(id)) {
    free -= records.pods.emplace_back(describe(*pod, node)).takes;
  }
  records.free = {std::max<std::int64_t>(free.gpus, 0), std::max<std::int64_t>(free.cpu_milli, 0),
                  std::max<std::int64_t>(free.memory_bytes, 0)};
  records.has_scavengers = std::ranges::any_of(records.pods, &Record::is_scavenger);
  records.is_plain = !node.sharing.any() && !node.sharing.is_reconfiguring && node.spec.taints.empty();
  records.vendor = node.spec.vendor;
  std::ranges::sort(records.pods, {}, [](const Record& each) {
    return std::tuple(each.ends_by, each.takes.gpus, each.takes.cpu_milli, each.takes.memory_bytes);
  });
  records.earliest_end = records.pods.empty() ? kNever : records.pods.front().ends_by;
  state_.cluster().count_steps(2 * std::ssize(records.pods));
}

VictimIndex::Record VictimIndex::describe(const Pod& pod, const Node& node) const {
  const Resources& taken = pod.allocation->resources;
  const Time now = state_.accounting().now();
  Record record{.takes = {usable_parts(*pod.allocation, node), taken.cpu_milli, taken.memory_bytes},
                .ends_by = pod.entry.ends_by,
                .running_since = pod.spec.is_starting
                                     ? kNever
                                     : std::max(pod.spec.terms.bound_at, pod.spec.running_since),
                .queue = pod.entry.charge.scope.queue,
                .priority = pod.spec.priority,
                .is_preemptible = pod.spec.terms.preemptible && pod.phase == Phase::bound,
                .is_scavenger = pod.spec.terms.scavenger,
                .is_service = pod.membership().is_service,
                .is_departing = (pod.is_victim() || pod.spec.terminating) && !pod.is_stuck(now)};
  if (record.queue == kNoQueue) return record;
  record.protected_until = protected_until(pod, state_.accounting().tree());
  const std::vector<const PdbSpec*> pdbs = state_.pdbs().covering(pod.spec);
  if (!pdbs.empty()) record.pdb = pdbs.front();
  if (pod.gang != nullptr && !pod.gang->name.empty()) {
    const int members = static_cast<int>(pod.gang->members.size());
    record.is_elastic = pod.membership().minimum > 0 && members > pod.membership().minimum;
    if (!record.is_elastic) record.goes_with = members;
  }
  return record;
}

}  // namespace weft
