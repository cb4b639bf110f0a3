// The JSON form of Memory: the scheduler's state that cannot be rebuilt from pods and nodes.
#pragma once

#include <string>

#include "base/json.h"
#include "placement/state/snapshot.h"

namespace weft {

std::string encode_memory(const Memory& memory);
// Throws BadInput.
Memory decode_memory(Json memory);

}  // namespace weft
