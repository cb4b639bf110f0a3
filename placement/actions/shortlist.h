// Shortlists the nodes on which capacity for a gang is likely to become free soonest. The estimate
// uses only GPUs, CPU and memory. It lets the exact search skip the rest of a large cluster.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "placement/search/ask.h"
#include "placement/state/accounting.h"
#include "topology/network.h"

namespace weft {

// Returns nullopt, meaning that all nodes should be searched, if the cluster is small or the gang
// already occupies some nodes. The `reserved` nodes are left out.
std::optional<std::vector<NodeId>> shortlist_nodes(const Cluster& cluster, const Network& network,
                                                   const Accounting& accounting,
                                                   const GangAsk& gang,
                                                   const std::set<NodeId>& reserved);

}  // namespace weft
