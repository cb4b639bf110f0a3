#include "tests/faults/storm_checks.h"

#include <algorithm>

#include "tests/faults/scheduler_view.h"

namespace weft {

// What a successor forgets is seldom given away in time to do harm, so its state is read at once.
void examine_successor(World& world, const Report& report) {
  const auto& pods = world.pods();
  for (const PodWrite& write : world.writes_that_may_land()) {
    const auto* binding = std::get_if<PodWrite::Bind>(&write.action);
    const std::string& uid = write.pod.uid;
    if (binding == nullptr || !pods.contains(uid) || pods.at(uid).version != binding->version) {
      continue;
    }
    if (node_allocated_to(world.scheduler(), uid) != binding->decision.node) {
      report("a restart keeps no capacity for the Binding of " + uid + ", which can still land");
    }
  }
  for (const auto& [uid, pod] : pods) {
    if (!pod.preemption_record || !pod.node.empty() || pod.terminating || pod.finished) continue;
    const auto exists = [&](const auto& part) { return world.nodes().contains(part.first); };
    if (std::ranges::any_of(pod.preemption_record->parts_by_node, exists) &&
        !keeps_capacity_for_preemptor(world.scheduler(), uid)) {
      report("a restart loses the capacity reserved by " + uid);
    }
  }
}

void examine_replay(World& world, Random::result_type seed, const Report& report) {
  const auto keep = [](std::vector<PodSpec>&) {};
  const auto shuffle = [&](std::vector<PodSpec>& pods) {
    std::ranges::shuffle(pods, Random(seed));
  };
  if (replay_snapshot(world.scheduler(), keep) != replay_snapshot(world.scheduler(), shuffle)) {
    report("one snapshot gives two plans");
  }
}

void examine_empty_cluster(World& world, const Report& report) {
  std::ranges::for_each(list_leaks(world.scheduler()), report);
  if (!world.marked_nodes().empty()) report("nodes are still marked against scale-down");
}

}  // namespace weft
