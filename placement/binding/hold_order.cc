#include "placement/binding/hold_order.h"

#include <algorithm>

#include "placement/cluster/pod_filter.h"

namespace weft {

void HoldOrder::add(Pod& pod) {
  const auto hold = holds_.emplace_hint(holds_.end(), ++last_position_, Hold{&pod});
  by_pod_[&pod] = hold;
  if (pod.profile->rules.can_await_pods() &&
      PodFilter(cluster_, pod.profile).relies_on_others(pod.allocation->node)) {
    await_an_earlier_hold(hold);
  }
}

std::vector<Pod*> HoldOrder::remove(const Pod& pod) {
  const auto entry = by_pod_.extract(&pod);
  if (!entry) return {};
  const std::vector<Position> waiting = std::move(entry.mapped()->second.awaited_by);
  holds_.erase(entry.mapped());
  std::vector<Pod*> due;
  for (const Position position : waiting) {
    const auto hold = holds_.find(position);
    if (hold == holds_.end()) continue;
    await_an_earlier_hold(hold);
    if (!hold->second.is_waiting) due.push_back(hold->second.pod);
  }
  return due;
}

bool HoldOrder::is_waiting(const Pod& pod) const {
  const auto entry = by_pod_.find(&pod);
  return entry != by_pod_.end() && entry->second->second.is_waiting;
}

// The pod waits for the latest of the earlier holds that its rules count, and then for the next.
void HoldOrder::await_an_earlier_hold(Holds::iterator hold) {
  const PodProfile& pod = *hold->second.pod->profile;
  const auto earlier = std::find_if(
      std::make_reverse_iterator(hold), holds_.rend(),
      [&](const auto& each) { return cluster_.pods().can_help(*each.second.pod->profile, pod); });
  hold->second.is_waiting = earlier != holds_.rend();
  if (hold->second.is_waiting) earlier->second.awaited_by.push_back(hold->first);
}

}  // namespace weft
