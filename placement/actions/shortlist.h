// The nodes on which room for a gang is likeliest to come soonest. It is an estimate, from GPUs,
// CPU and memory alone, that spares the exact search the rest of a large cluster.
#pragma once

#include <optional>
#include <vector>

#include "placement/search/ask.h"
#include "placement/state/accounting.h"
#include "topology/network.h"

namespace weft {

// Nothing where the cluster is small, or the gang is tied to where it already is.
std::optional<std::vector<NodeId>> shortlist_nodes(const Cluster& cluster, const Network& network,
                                                   const Accounting& accounting,
                                                   const GangAsk& gang);

}  // namespace weft
