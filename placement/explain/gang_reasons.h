#pragma once

#include "placement/cluster/networks.h"
#include "placement/explain/reasons.h"
#include "placement/search/ask.h"

namespace weft {

// What the nodes lack for a gang or a lone pod that does not fit.
Refusal explain_placement(const Cluster& cluster, Networks& networks, const GangAsk& gang);

}  // namespace weft
