#include "placement/state/elastic_members.h"

#include <algorithm>
#include <set>

#include "placement/state/role_tree.h"

namespace weft {
namespace {

// All the members of a gang that started in stages, or whose size is not known, are needed.
int count_needed(const Gang& gang) {
  int minimum = 1;
  for (const Pod* pod : gang.members) {
    const Membership& membership = pod->membership();
    if (membership.stage > 0 || !membership.later->empty() || membership.minimum == 0) {
      return kMaxGangSize;
    }
    minimum = std::max(minimum, membership.minimum);
  }
  return minimum;
}

}  // namespace

std::vector<std::vector<Pod*>> list_elastic(const Gang& gang) {
  const int minimum = count_needed(gang);
  std::vector<Pod*> running;
  std::ranges::copy_if(gang.members, std::back_inserter(running), &Pod::runs);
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

bool can_do_without(const Gang& gang, std::span<Pod* const> members) {
  const std::set<const Pod*> without(members.begin(), members.end());
  const auto standing_of = [&](const Pod& pod) {
    return pod.runs() && !without.contains(&pod) ? RoleTree::Standing::present
                                                 : RoleTree::Standing::absent;
  };
  return RoleTree(gang.members, count_needed(gang), standing_of).shortfall() == 0;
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
