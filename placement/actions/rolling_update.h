// A rolling update that may take no replica away first needs capacity for one more. On a full pool
// with nothing to reclaim, it would wait for ever. So as a last resort the new replica may preempt
// one old replica of its own service.
#pragma once

#include <vector>

#include "placement/state/state.h"

namespace weft {

// The old replicas that the gang may preempt. There are none unless the service has all its
// replicas and all are ready, so at most one is ever missing, and an update to a broken version
// stops there. It sets `gang.update_stuck_since`, and may lower `gang.retry_at`.
std::vector<Pod*> list_replaceable(const State& state, Gang& gang, Time now);

// Whether `old` is a replica of an earlier version of the service that `pod` belongs to.
bool supersedes(const Pod& pod, const Pod& old);

}  // namespace weft
