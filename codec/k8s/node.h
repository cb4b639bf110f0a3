#pragma once

#include "base/json.h"
#include "placement/cluster/node.h"

namespace weft {

// An unreadable topology is no error: the NodeSpec carries the reason instead.
NodeSpec decode_node(Json node);

// For the annotation in which an agent reports what pods hold.
std::string encode_holdings(const std::map<std::string, Holding>& holdings);

}  // namespace weft
