// The room kept for gangs' lost and future members, and the starts that broke off, as the ConfigMap
// that carries them over a restart.
#pragma once

#include <string>

#include "base/json.h"
#include "placement/state/snapshot.h"

namespace weft {

// As much of it as a ConfigMap holds, from the front.
std::string encode_gang_recovery(GangRecovery recovery, const std::string& name);
// Throws BadInput.
GangRecovery decode_gang_recovery(Json config_map);

}  // namespace weft
