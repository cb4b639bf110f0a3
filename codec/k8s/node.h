#pragma once

#include "base/json.h"
#include "placement/cluster/node.h"

namespace weft {

// Does not throw if the topology annotation is invalid. The reason goes in `topology_error`.
NodeSpec decode_node(Json node);

}  // namespace weft
