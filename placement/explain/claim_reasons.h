// Says why a node's devices could not meet a pod's claims even if all were free.
#pragma once

#include <string>

#include "placement/cluster/node.h"

namespace weft {

// Returns a phrase that completes "3 nodes with ...".
std::string describe_unmet_claims(const Node& node, const DeviceNeeds& needs);

}  // namespace weft
