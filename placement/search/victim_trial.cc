#include "placement/search/victim_trial.h"

#include <algorithm>

namespace weft {

bool VictimTrial::take(Index index) {
  const std::size_t before = victims_.size();
  VictimMarks& marks = pool_.marks();
  if (marks.is_victim(index) || pool_.rules().is_needed(index) || !marks.mark(index, victims_)) {
    return false;
  }
  for (const Index each : victims().subspan(before)) {
    for (const Allocation* allocation : pool_[each].allocations) trial_.release(*allocation);
  }
  return true;
}

void VictimTrial::reprieve_if(const std::function<bool(Index, Trial&)>& can_reprieve) {
  std::ranges::sort(victims_, [this](Index a, Index b) { return pool_.is_cheaper(b, a); });
  std::set<Index> following;
  std::erase_if(victims_, [&](Index index) {
    if (following.contains(index)) return false;
    Trial trial(pool_.cluster());
    pool_.marks().set_victim(index, false);
    if (can_reprieve(index, trial)) {
      trial.keep();
      return true;
    }
    pool_.marks().set_victim(index, true);
    following.insert(pool_[index].followers.begin(), pool_[index].followers.end());
    return false;
  });
}

std::optional<std::vector<Allocation>> VictimTrial::place() const {
  const Trial probe(pool_.cluster());
  return pool_.admission().place(pool_.ask().gang, pool_.ask().quota);
}

Network::Run VictimTrial::leaves() const {
  return pool_.network().under(domain_, pool_.network().node_depth());
}

std::optional<DomainId> VictimTrial::find_leaf(NodeId node) const {
  const auto leaf = pool_.network().leaf_of(static_cast<std::size_t>(node));
  const auto [first, end] = leaves();
  return leaf >= first && leaf < end ? leaf : std::nullopt;
}

std::set<DomainId> VictimTrial::leaves_under(std::span<const Index> candidates) const {
  std::set<DomainId> found;
  for (const Index index : candidates) {
    for (const Allocation* allocation : pool_[index].allocations) {
      if (const auto leaf = find_leaf(allocation->node)) found.insert(*leaf);
    }
  }
  return found;
}

int VictimTrial::count_slots(const Shape& shape) const {
  int slots = 0;
  for (auto [leaf, end] = leaves(); leaf < end; ++leaf) {
    slots += pool_.slots_on(pool_.node_of(leaf), shape);
  }
  return slots;
}

}  // namespace weft
