// The room kept for gangs' lost and future members, and the starts that broke off, as the ConfigMap
// that carries them over a restart.
#pragma once

#include <string>

#include "base/json.h"
#include "placement/facts.h"

namespace weft {

// As much of it as a ConfigMap holds, from the front.
std::string encode_kept_room(Mending mending, const std::string& name);
// Throws BadInput.
Mending decode_kept_room(Json config_map);

}  // namespace weft
