// The room kept for gangs' lost and future members, as the ConfigMap that carries it over a
// restart.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "placement/facts.h"

namespace weft {

// As much of it as a ConfigMap holds, from the front.
std::string encode_kept_room(std::vector<KeptRoom> room, const std::string& name);
// Throws BadInput.
std::vector<KeptRoom> decode_kept_room(Json config_map);

}  // namespace weft
