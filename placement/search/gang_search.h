// Places a gang in the network.
//
// The narrowest domain that holds it wins, then the fewest domains within that, then the best fill.
// For like members this is exact. Members of several shapes are placed one shape after another,
// each beside those before it, and a domain in which that fails is given up for the next.
#pragma once

#include <optional>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/ask.h"
#include "placement/search/fragmentation_cost.h"
#include "topology/network.h"

namespace weft {

// Claims room for all the members, and returns it in their order; or changes nothing.
// `network` must have every level that the gang names.
[[nodiscard]] std::optional<std::vector<Allocation>> place_gang(
    Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
    const GangAsk& gang);

}  // namespace weft
