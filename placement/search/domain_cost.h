// Decides between places that suit a pod or a gang equally well, so that racks and other domains
// stay whole for large gangs, or become whole again soon.
//
// A domain costs more the more of its nodes are empty, and the longer the new work would outlast
// what runs there. It also costs a little if what runs there would outlast the new work by far,
// since longer work could have had that place. A place also costs what the domains above it do: all
// of its narrowest one's, half of the next one's, and so on.
#pragma once

#include <cstdint>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"
#include "topology/network.h"

namespace weft {

class DomainCost {
 public:
  explicit DomainCost(const Cluster& cluster) : cluster_(cluster) {}

  // Reads the nodes that have changed. Until the cluster's topology changes, every call must pass
  // an equal network, which must outlive the calls to `of` that follow.
  void prepare(const Network& network, const ExpectedRun& run);

  // The domain may be a node.
  double of(DomainId id);

 private:
  // Only nodes that have GPUs count.
  struct Use {
    int nodes = 0;
    int empty_nodes = 0;
    Time expected_until;

    bool operator==(const Use&) const = default;
  };

  void rebuild();
  void update(DomainId id);
  Use measure(DomainId id) const;
  double own_cost(DomainId id) const;

  const Cluster& cluster_;
  const Network* network_ = nullptr;
  Stamp seen_ = 0;
  std::vector<Use> uses_;        // By domain.
  std::vector<int> most_nodes_;  // By depth: the size of the largest domain.

  Time now_;
  double length_ = 0;          // Of the new work.
  std::vector<double> costs_;  // Of the domains above the nodes, or negative if not yet known.
};

}  // namespace weft
