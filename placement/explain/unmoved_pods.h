// Says why the movable pods in a waiting gang's way are not moved.
#pragma once

#include <span>
#include <string>

#include "placement/state/moves.h"

namespace weft {

// Returns a sentence about the first such pod, or nothing. It names no pod, since the pod may be of
// another namespace.
std::string explain_unmoved_pods(const State& state, const Moves& moves,
                                 std::span<const Pod* const> blockers, Time now);

}  // namespace weft
