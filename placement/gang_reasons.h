#pragma once

#include "placement/ask.h"
#include "placement/reasons.h"
#include "topology/network.h"

namespace weft {

// What a gang that does not fit lacks.
Refusal explain_gang(const Cluster& cluster, const Network& network, const GangAsk& gang);

}  // namespace weft
