// The ConfigMap that preserves two things across a restart: the reservations for gangs' lost and
// future members, and the ids of partial binds.
#pragma once

#include <string>

#include "base/json.h"
#include "placement/state/snapshot.h"

namespace weft {

// If the data is too large for a ConfigMap, entries are dropped from the end of both lists.
std::string encode_gang_recovery(GangRecovery recovery, const std::string& name);
// Throws BadInput.
GangRecovery decode_gang_recovery(Json config_map);

}  // namespace weft
