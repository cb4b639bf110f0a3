// Required anti-affinity between a gang and other pods. The planner leaves that to kube-scheduler,
// whose last word comes too late for a pod that has already been evicted.
#pragma once

#include "placement/state/accounting.h"

namespace weft {

// A pod, and where it is or has been promised room.
using Neighbour = std::pair<const Pod*, NodeId>;

// The nodes that `pod` may not use because of them, or because of the nodes' tenants.
std::vector<NodeId> find_repelled_nodes(const Cluster& cluster, const Accounting& accounting,
                                        const Pod& pod, std::span<const Neighbour> promised);

}  // namespace weft
