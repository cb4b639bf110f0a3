// Tries the sets of victims that guarantees and PodDisruptionBudgets allow, one node after another,
// until one frees enough capacity. It finds a set if there is one, within its work limit, which
// covers the whole of a small cluster. It does not look for the cheapest.
#pragma once

#include <functional>

#include "placement/search/shapes.h"
#include "placement/search/victim_marks.h"
#include "placement/search/victim_rules.h"

namespace weft {

class VictimEnumeration {
 public:
  using Index = VictimMarks::Index;

  // One domain that the gang could be placed in.
  struct Scope {
    std::vector<NodeId> nodes;
    std::span<const Shape> shapes;
    std::function<int(NodeId, const Shape&)> slots_on;
    // Whether the gang can start, now that each shape has enough slots. It must change nothing.
    std::function<bool()> is_enough;
  };

  // `on_node` lists the candidates of each node, cheapest first.
  VictimEnumeration(Cluster& cluster, const VictimAsk& ask, VictimMarks& marks,
                    const VictimRules& rules, std::span<const std::vector<Index>> on_node);

  // Leaves the cluster and the marks unchanged. All calls share one work limit.
  std::optional<std::vector<Index>> find(Scope scope);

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
    return on_node_[static_cast<std::size_t>(node)];
  }

  Cluster& cluster_;
  const VictimAsk& ask_;
  VictimMarks& marks_;
  const VictimRules& rules_;
  std::span<const std::vector<Index>> on_node_;
  std::vector<std::optional<Index>> leader_of_;  // The candidate that each one follows.
  std::int64_t work_left_;

  Scope scope_;                 // Its nodes are cut down to those where victims can free a slot.
  Slots elsewhere_;             // The slots of the other nodes.
  std::vector<Slots> at_most_;  // For each position in the nodes, the most slots from there on.
  std::vector<Index> victims_;
  std::vector<Index> found_;
};

}  // namespace weft
