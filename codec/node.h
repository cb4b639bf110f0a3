#pragma once

#include "base/json.h"
#include "placement/node.h"

namespace weft {

// An unreadable topology is no error: the NodeSpec carries the reason instead.
NodeSpec decode_node(Json node);

}  // namespace weft
