// Tries the sets of victims that guarantees and PodDisruptionBudgets allow, one node after another,
// until one frees enough capacity. It finds a set if there is one, within its work limit, which
// covers the whole of a small cluster. It does not look for the cheapest.
#pragma once

#include <functional>

#include "placement/search/victim_pool.h"

namespace weft {

class VictimEnumeration {
 public:
  using Index = VictimPool::Index;

  explicit VictimEnumeration(VictimPool& pool) : pool_(pool) {}

  // Searches the nodes of one domain, and leaves the cluster and the marks unchanged. All calls
  // share one work limit. `is_enough` is asked whether the gang can start whenever each shape has
  // enough slots, and must change nothing.
  std::optional<std::vector<Index>> find(std::span<const NodeId> nodes,
                                         std::function<bool()> is_enough);

 private:
  // The slots of each shape.
  using Slots = std::vector<int>;

  void add_slots(NodeId node, Slots& slots) const;
  bool suffice(const Slots& slots) const;
  bool add_gain(NodeId node, Slots& slots);
  bool are_alike(Index a, Index b) const;
  bool continue_from(std::size_t position, std::size_t first, bool has_new_victims);
  bool take_more(std::size_t position, std::size_t first);
  std::span<const Index> candidates_on(NodeId node) const {
    return pool_.by_node()[static_cast<std::size_t>(node)];
  }

  VictimPool& pool_;
  std::int64_t work_left_ = 100'000;  // The work is counted in nodes examined.

  std::function<bool()> is_enough_;
  std::vector<NodeId> nodes_;   // Those of the domain on which victims can free a slot.
  Slots elsewhere_;             // The slots of the other nodes.
  std::vector<Slots> at_most_;  // For each position in the nodes, the most slots from there on.
  std::vector<Index> victims_;
  std::vector<Index> found_;
};

}  // namespace weft
