// What the actions that evict a whole gang, so that its controller creates it anew, have in common.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/actions/action.h"
#include "placement/binding/evictor.h"

namespace weft {

// Freed capacity wakes no gang that has no waiting member, and nor does a budget.
inline constexpr Duration kRestartReview = 30s;

// The gang's running members, or none if the gang may not be restarted now.
std::vector<Pod*> list_restartable(const Attempt& attempt, const Settings& settings);

// Whether the PodDisruptionBudgets allow the eviction of all those pods.
bool do_budgets_allow(std::span<Pod* const> pods, const PdbTracker& pdbs, Time now);

// If the answer is no, this records why in the gang, and when to ask again.
bool do_budgets_allow_restart(Gang& gang, std::span<Pod* const> members, const PdbTracker& pdbs,
                              Time now);

EvictionCause describe_restart(std::string text);

}  // namespace weft
