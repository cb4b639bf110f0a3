// Picks a node for one member after another, for a gang whose pod affinity or spread rules make
// each member's choice depend on the earlier ones. The members must have the same request. It
// caches the best node of each block, and looks again only at the blocks that a placed member
// affects.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "placement/cluster/pod_filter.h"
#include "placement/search/fit.h"
#include "placement/search/sibling_blocks.h"

namespace weft {

class NodePicker {
 public:
  NodePicker(const NodeScorer& scorer, const Network& network, DomainId scope);

  // Of the nodes that `filter` and `is_usable` accept, this picks the one that best meets the
  // member's preferences, then the nearest to the `occupied` domains, then the cheapest.
  std::optional<Fit> pick(const PodFilter& filter, const std::vector<bool>& occupied,
                          const std::function<bool(const Fit&)>& is_usable);

 private:
  struct Score {
    Stamp stamp = 0;
    std::optional<Fit> fit;
  };
  struct Winner {
    DomainId leaf = 0;
    const Cost* cost = nullptr;
    UnmetPreferences wishes;  // With the penalty of the pod's preferred terms.
  };
  using BlocksByDomain = std::map<int, std::vector<std::size_t>>;

  std::vector<bool> find_affected_blocks(const PodFilter& filter);
  const BlocksByDomain& group_by_domain(const PodCounts& counts);
  std::optional<Winner> find_winner(std::size_t block, const PodFilter& filter,
                                    const std::vector<bool>& occupied,
                                    const std::function<bool(const Fit&)>& is_usable);
  bool is_better(const Winner& one, const Winner& other, const std::vector<bool>& occupied) const;
  int count_new_domains(DomainId leaf, const std::vector<bool>& occupied) const;

  const NodeScorer scorer_;
  const Network& network_;
  const DomainId first_leaf_;
  const SiblingBlocks blocks_;
  std::vector<Score> scores_;                   // By leaf.
  std::vector<std::optional<Winner>> winners_;  // By block.

  Stamp seen_ = 0;
  std::vector<PodFilter::Input> inputs_;  // Of the last filter.
  std::map<std::string, BlocksByDomain> by_topology_key_;
};

}  // namespace weft
