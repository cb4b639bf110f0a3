// Estimates when waiting gangs will start, from the predicted runtimes of the pods that run and of
// the gangs ahead. No decision depends on the result.
//
// Each gang in turn takes the GPUs, CPU, memory and quota that are predicted to be free first, in
// one domain if it requires that. Work that has yet to arrive, evictions and rules about other pods
// are left out. The further back a gang is, the fewer nodes it looks at, which bounds the work.
#pragma once

#include <span>
#include <unordered_map>

#include "placement/search/planner.h"
#include "placement/state/reservations.h"

namespace weft {

// It lacks the gangs that wait for pods which are not expected to end.
using StartEstimates = std::unordered_map<const Gang*, Time>;

// `line` has the gangs in the order of their turns.
StartEstimates estimate_starts(const State& state, const Reservations& reservations,
                               Planner& planner, std::span<const Gang* const> line, Time now);

}  // namespace weft
