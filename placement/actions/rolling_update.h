// A rolling update that may take no replica away first needs capacity for one more. On a full pool
// with nothing to reclaim, it would wait for ever. So as a last resort the new replica may preempt
// old replicas of its own service.
#pragma once

#include <vector>

#include "placement/state/state.h"

namespace weft {

// The old replicas that the gang may preempt. Those that are not ready serve no one, so they may
// always go. The others may go only while the service has all its replicas and all are ready, so an
// update to a broken version stops at its first replica. This sets `gang.update_stuck_since`, and
// may lower `gang.retry_at`.
std::vector<Pod*> list_replaceable(const State& state, Gang& gang, Time now);

// Whether `old` is a replica of an earlier version of the service that `pod` belongs to.
bool supersedes(const Pod& pod, const Pod& old);

}  // namespace weft
