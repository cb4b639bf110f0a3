// PodDisruptionBudgets.
#pragma once

#include "base/json.h"
#include "placement/state/pdb_tracker.h"

namespace weft {

PdbSpec decode_pdb(Json budget);

}  // namespace weft
