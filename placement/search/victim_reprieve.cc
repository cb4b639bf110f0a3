#include "placement/search/victim_reprieve.h"

#include <algorithm>

namespace weft {
namespace {

using Index = VictimPool::Index;

// The work limit: how many placements may fail while other places for the gang are tried.
constexpr int kMaxFailedReprieves = 64;

// Reprieves the victims that do not conflict with the placement, which needs no call to the
// planner.
void reprieve_beside(VictimTrial& trial, const std::vector<Allocation>& placement) {
  VictimPool& pool = trial.pool();
  for (const Allocation& member : placement) trial.allocate(member);
  trial.reprieve_if([&](Index index, Trial& restored) {
    for (const Allocation* allocation : pool[index].allocations) {
      const bool is_in_the_way =
          std::ranges::count(placement, allocation->node, &Allocation::node) > 0 &&
          !is_still_free(pool.cluster()[allocation->node], *allocation);
      if (is_in_the_way) return false;
      restored.allocate(*allocation);
    }
    return !pool.admission().find_breach(placement, pool.ask().quota) &&
           (!pool.rules().count(index) ||
            meets_pod_rules(pool.cluster(), pool.ask().gang, placement));
  });
  for (const Allocation& member : placement) trial.release(member);
}

bool has_victims_outside(const VictimTrial& trial) {
  return std::ranges::any_of(trial.victims(), [&](Index index) {
    return std::ranges::any_of(trial.pool()[index].allocations, [&](const Allocation* allocation) {
      return !trial.find_leaf(allocation->node);
    });
  });
}

// Reprieves the victims that another placement avoids. The planner is called only if the counts of
// slots show that one might exist.
void reprieve_by_replanning(VictimTrial& trial, std::vector<Allocation>& placement) {
  VictimPool& pool = trial.pool();
  const std::span<const Shape> shapes = pool.shapes();
  std::vector<int> spare;
  spare.reserve(shapes.size());
  for (const Shape& shape : shapes) spare.push_back(trial.count_slots(shape) - shape.count());
  // The capacity that a victim frees in another domain may be enough for the gang there.
  const bool reaches_outside = has_victims_outside(trial);
  int attempts_left = kMaxFailedReprieves;
  trial.reprieve_if([&](Index index, Trial& restored) {
    const std::set<DomainId> touched = trial.leaves_under(std::span(&index, 1));
    std::vector<int> left = spare;
    const auto count = [&](int sign) {
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        for (const DomainId leaf : touched) {
          left[i] += sign * pool.slots_on(pool.node_of(leaf), shapes[i]);
        }
      }
    };
    count(-1);
    for (const Allocation* allocation : pool[index].allocations) restored.allocate(*allocation);
    count(1);
    // A pod that a spread rule counts may open other nodes by staying.
    const bool might_fit =
        (reaches_outside || pool.rules().count(index) || std::ranges::min(left) >= 0) &&
        pool.admission().is_within_limits(pool.demand(), pool.ask().quota);
    if (!might_fit || attempts_left == 0) return false;
    auto replanned = trial.place();
    if (!replanned) {
      --attempts_left;
      return false;
    }
    placement = *std::move(replanned);
    spare = left;
    return true;
  });
}

}  // namespace

std::vector<Allocation> reprieve_unneeded(VictimTrial& trial, std::vector<Allocation> placement) {
  reprieve_beside(trial, placement);
  reprieve_by_replanning(trial, placement);
  return placement;
}

}  // namespace weft
