// A scheduler's memory, as the JSON that a snapshot holds.
#pragma once

#include <string>

#include "base/json.h"
#include "placement/state/snapshot.h"

namespace weft {

std::string encode_memory(const Memory& memory);
// Throws BadInput.
Memory decode_memory(Json memory);

}  // namespace weft
