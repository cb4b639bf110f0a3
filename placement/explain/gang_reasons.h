#pragma once

#include "placement/explain/reasons.h"
#include "placement/search/ask.h"
#include "topology/network.h"

namespace weft {

// Explains what is missing for a gang that does not fit.
Refusal explain_gang(const Cluster& cluster, const Network& network, const GangAsk& gang);

}  // namespace weft
