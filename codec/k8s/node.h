#pragma once

#include "base/json.h"
#include "placement/cluster/node.h"

namespace weft {

// Does not throw if the topology annotation is invalid. The reason goes in `topology_error`.
NodeSpec decode_node(Json node);

// Encodes the node annotation in which the agent reports the GPUs and slices that each pod holds.
std::string encode_holdings(const std::map<std::string, Holding>& holdings);

}  // namespace weft
