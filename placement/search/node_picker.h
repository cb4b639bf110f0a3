// Picks a node for one member after another, for a gang whose pod affinity or spread rules make
// each member's choice depend on the earlier ones. The members must have the same request. A node
// is scored again only after it has changed.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "placement/cluster/pod_filter.h"
#include "placement/search/fit.h"
#include "topology/network.h"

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

  int count_new_domains(DomainId leaf, const std::vector<bool>& occupied) const;

  const NodeScorer scorer_;
  const Network& network_;
  const Network::Run leaves_;
  std::vector<Score> scores_;  // By leaf.
};

}  // namespace weft
