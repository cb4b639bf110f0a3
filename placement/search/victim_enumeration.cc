#include "placement/search/victim_enumeration.h"

#include <algorithm>
#include <ranges>

namespace weft {
namespace {

constexpr std::int64_t kWorkOfAPlacement = 20;

}  // namespace

std::optional<std::vector<VictimEnumeration::Index>> VictimEnumeration::find(
    std::span<const NodeId> nodes, std::function<bool()> is_enough) {
  if (work_left_ <= 0) return std::nullopt;
  is_enough_ = std::move(is_enough);
  elsewhere_.assign(pool_.shapes().size(), 0);
  at_most_.assign(1, elsewhere_);
  std::vector<NodeId> useful;
  for (const NodeId node : std::views::reverse(nodes)) {
    if (Slots most = at_most_.back(); add_gain(node, most)) {
      useful.push_back(node);
      at_most_.push_back(std::move(most));
    } else {
      add_slots(node, elsewhere_);
    }
  }
  nodes_.assign(useful.rbegin(), useful.rend());
  std::ranges::reverse(at_most_);
  return continue_from(0, 0, /*has_new_victims=*/false) ? std::optional(found_) : std::nullopt;
}

void VictimEnumeration::add_slots(NodeId node, Slots& slots) const {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    slots[i] += pool_.slots_on(node, pool_.shapes()[i]);
  }
}

bool VictimEnumeration::suffice(const Slots& slots) const {
  return std::ranges::equal(slots, pool_.shapes(), std::greater_equal(), {}, &Shape::count);
}

// Adds the slots that the node would have without every candidate that may be the only victim.
// Returns whether that is more than it has now.
bool VictimEnumeration::add_gain(NodeId node, Slots& slots) {
  Slots now = slots;
  add_slots(node, now);
  Trial trial(pool_.cluster());
  for (const Index index : candidates_on(node)) {
    std::vector<Index> marked;
    if (pool_.rules().is_needed(index) || !pool_.marks().mark(index, marked)) continue;
    pool_.marks().unmark(marked);
    for (const Allocation* allocation : pool_[index].allocations) {
      if (allocation->node == node) trial.release(*allocation);
    }
  }
  add_slots(node, slots);
  return slots != now;
}

// Whether it makes no difference which of two candidates on one node is the victim.
bool VictimEnumeration::are_alike(Index a, Index b) const {
  const Candidate& one = pool_[a];
  const Candidate& other = pool_[b];
  const auto is_lone = [](const Candidate& each) {
    return each.pods.size() == 1 && each.allocations.size() == 1 && each.followers.empty();
  };
  const auto needs_links = [](const Shape& shape) { return shape.request->locality != Locality(); };
  if (!is_lone(one) || !is_lone(other) || std::ranges::any_of(pool_.shapes(), needs_links)) {
    return false;
  }
  const auto healthy = [&](const Allocation& each) {
    return (each.gpus & pool_.cluster()[each.node].healthy).size();
  };
  Allocation moved = *one.allocations.front();
  moved.gpus = other.allocations.front()->gpus;
  if (!pool_.rules().count(a) && !pool_.rules().count(b)) {
    moved.pod = other.allocations.front()->pod;
  }
  return moved == *other.allocations.front() &&
         healthy(moved) == healthy(*one.allocations.front()) &&
         one.charge.scope.queue == other.charge.scope.queue &&
         one.charge.limits_only == other.charge.limits_only && one.pdbs == other.pdbs &&
         pool_.marks().leader_of(a) == pool_.marks().leader_of(b);
}

// Every victim so far has freed a slot. This goes on with the candidates of the node at `position`
// from `first` on, and then with the later nodes.
bool VictimEnumeration::continue_from(std::size_t position, std::size_t first,
                                      bool has_new_victims) {
  const std::span<const NodeId> nodes = nodes_;
  work_left_ -= std::ssize(nodes);
  Slots before = elsewhere_;
  for (const NodeId node : nodes.first(position)) add_slots(node, before);
  Slots in_all = before;
  for (const NodeId node : nodes.subspan(position)) add_slots(node, in_all);
  if (has_new_victims && suffice(in_all)) {
    work_left_ -= kWorkOfAPlacement * std::ssize(pool_.cluster().nodes());
    found_ = victims_;
    if (is_enough_()) return true;
  }
  for (; position < nodes.size() && work_left_ > 0; ++position, first = 0) {
    Slots at_best = before;
    std::ranges::transform(at_best, at_most_[position], at_best.begin(), std::plus());
    if (!suffice(at_best)) return false;
    if (take_more(position, first)) return true;
    add_slots(nodes[position], before);
  }
  return false;
}

// Takes one more victim on the node, and then others there until they have freed a slot.
bool VictimEnumeration::take_more(std::size_t position, std::size_t first) {
  const NodeId node = nodes_[position];
  const std::span<const Index> here = candidates_on(node);
  Slots before(pool_.shapes().size());
  add_slots(node, before);
  std::vector<Index> tried;
  for (std::size_t i = first; i < here.size() && --work_left_ > 0; ++i) {
    const auto is_alike = [&](Index other) { return are_alike(here[i], other); };
    if (pool_.marks().is_victim(here[i]) || std::ranges::any_of(tried, is_alike)) continue;
    tried.push_back(here[i]);
    const std::size_t known = victims_.size();
    if (!pool_.marks().mark(here[i], victims_)) continue;
    Trial trial(pool_.cluster());
    for (const Index each : std::span(victims_).subspan(known)) {
      for (const Allocation* allocation : pool_[each].allocations) {
        trial.release(*allocation);
      }
    }
    Slots after(before.size());
    add_slots(node, after);
    const bool is_found = after == before
                              ? take_more(position, i + 1)
                              : continue_from(position, i + 1, /*has_new_victims=*/true);
    pool_.marks().unmark(std::span(victims_).subspan(known));
    victims_.resize(known);
    if (is_found) return true;
  }
  return false;
}

}  // namespace weft
