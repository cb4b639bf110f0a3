// The simulator knows no DRA devices, so it treats a snapshot's claims as plain requests for GPUs.
#pragma once

#include "placement/state/snapshot.h"

namespace weft::sim {

// Returns whether any node offered its GPUs through DRA alone.
bool count_claims_as_gpus(StateSnapshot& state);

}  // namespace weft::sim
