#include "placement/actions/victim_index.h"

#include <algorithm>
#include <utility>

#include "placement/actions/candidates.h"

namespace weft {
namespace {

std::int64_t usable_parts(const Allocation& allocation, const Node& node) {
  if (!node.sharing.cards.contains(cards_of(allocation.slices))) return 0;
  const std::int64_t failed = (allocation.gpus - node.healthy).size() * kWholeGpu;
  return std::max<std::int64_t>(node.parts_of(allocation.resources) - failed, 0);
}

double in_seconds(Time time) { return static_cast<double>(time.time_since_epoch() / 1s); }

void add_to_gangs(std::span<const VictimIndex::Record> pods, int sign) {
  for (auto pod = pods.begin(); pod != pods.end(); ++pod) {
    if (pod->gang == nullptr) continue;
    pod->gang->add(*pod, sign);
    const bool is_first_here =
        std::ranges::find(pods.begin(), pod, pod->gang, &VictimIndex::Record::gang) == pod;
    if (is_first_here) pod->gang->nodes += sign;
  }
}

}  // namespace

void VictimIndex::GangTotals::add(const Record& pod, int sign) {
  const std::int64_t parts = sign * pod.charged_gpu_parts;
  pods += sign;
  gpu_parts += parts;
  if (pod.running_since == kNever) return;
  running_gpu_parts += parts;
  weighted_starts += static_cast<double>(parts) * in_seconds(pod.running_since);
}

double VictimIndex::GangTotals::work_lost(Time now) const {
  const double part_seconds =
      static_cast<double>(running_gpu_parts) * in_seconds(now) - weighted_starts;
  return weft::work_lost(gpu_parts, 0s) + std::max(part_seconds, 0.0) / kWholeGpu;
}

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
  if (std::cmp_greater(gangs_.size(), 2 * state_.accounting().count_pods())) {
    std::erase_if(gangs_, [](const auto& each) { return each.second.pods == 0; });
  }
  return nodes_;
}

void VictimIndex::read(NodeId id, Records& records) {
  const Node& node = state_.cluster()[id];
  FreeResources free{node.usable_cards() * kWholeGpu, node.size.cpu_milli, node.size.memory_bytes};
  add_to_gangs(records.pods, -1);
  records.pods.clear();
  for (const Pod* pod : state_.accounting().pods_on_node(id)) {
    free -= records.pods.emplace_back(describe(*pod, node)).takes;
  }
  add_to_gangs(records.pods, 1);
  records.free = {std::max<std::int64_t>(free.gpus, 0), std::max<std::int64_t>(free.cpu_milli, 0),
                  std::max<std::int64_t>(free.memory_bytes, 0)};
  records.has_scavengers = std::ranges::any_of(records.pods, &Record::is_scavenger);
  records.is_plain =
      !node.sharing.any() && !node.sharing.is_reconfiguring && node.spec.taints.empty();
  records.vendor = node.spec.vendor;
  std::ranges::sort(records.pods, {}, [](const Record& each) {
    return std::tuple(each.ends_by, each.takes.gpus, each.takes.cpu_milli, each.takes.memory_bytes);
  });
  records.earliest_end = records.pods.empty() ? kNever : records.pods.front().ends_by;
  state_.cluster().count_steps(2 * std::ssize(records.pods));
}

VictimIndex::Record VictimIndex::describe(const Pod& pod, const Node& node) {
  const Resources& taken = pod.allocation->resources;
  const Time now = state_.accounting().now();
  Record record{.takes = {usable_parts(*pod.allocation, node), taken.cpu_milli, taken.memory_bytes},
                .charged_gpu_parts = pod.entry.charge.amounts[kGpu],
                .ends_by = pod.entry.ends_by,
                .expected_end = pod.entry.expected_end,
                .running_since = pod.spec.is_starting
                                     ? kNever
                                     : std::max(pod.spec.terms.bound_at, pod.spec.running_since),
                .queue = pod.entry.charge.scope.queue,
                .priority = pod.entry.priority,
                .is_preemptible = pod.spec.terms.preemptible && pod.phase == Phase::bound,
                .is_scavenger = pod.spec.terms.scavenger,
                .is_idle = pod.idle.is_first_victim(),
                .is_service = pod.membership().is_service,
                .is_departing = (pod.is_victim() || pod.spec.terminating) && !pod.is_stuck(now)};
  if (record.queue == kNoQueue) return record;
  record.protected_until = protected_until(pod, state_.accounting().tree());
  const std::vector<const PdbSpec*> pdbs = state_.pdbs().covering(pod.spec);
  if (!pdbs.empty()) record.pdb = pdbs.front();
  if (pod.gang != nullptr && !pod.gang->name.empty() && !record.is_departing) {
    record.minimum = pod.membership().minimum;
    record.gang = &gangs_[pod.gang];
  }
  return record;
}

}  // namespace weft
