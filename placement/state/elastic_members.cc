#include "placement/state/elastic_members.h"

#include <algorithm>

#include "placement/state/role_tree.h"

namespace weft {

std::vector<std::vector<Pod*>> list_elastic(const Gang& gang) {
  int minimum = 1;
  std::vector<Pod*> running;
  for (Pod* pod : gang.members) {
    const Membership& membership = pod->membership();
    if (membership.stage > 0 || !membership.later->empty()) return {};
    minimum = std::max(minimum, membership.minimum > 0 ? membership.minimum : kMaxGangSize);
    if (pod->runs()) running.push_back(pod);
  }
  if (std::ssize(running) <= minimum) return {};
  std::ranges::sort(running, in_rank_order);
  if (has_role_minimums(running)) {
    return RoleTree(running, minimum, [](const Pod&) { return RoleTree::Standing::present; })
        .list_surplus();
  }
  std::vector<std::vector<Pod*>> elastic;
  for (; std::ssize(running) > minimum; running.pop_back()) elastic.push_back({running.back()});
  return elastic;
}

bool is_below_minimum(const Gang& gang) {
  int minimum = 0;
  for (const Pod* pod : gang.members) minimum = std::max(minimum, pod->membership().minimum);
  const auto standing_of = [](const Pod& pod) {
    const bool is_gone = pod.spec.terminating || pod.is_evicted() || pod.writer.is_eviction_sent();
    return pod.phase >= Phase::bound && !is_gone ? RoleTree::Standing::present
                                                 : RoleTree::Standing::absent;
  };
  return RoleTree(gang.members, minimum, standing_of).has_broken_role();
}

}  // namespace weft
