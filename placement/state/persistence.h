// Copies the scheduler's state into the plain values of snapshot.h, and restores it from them.
#pragma once

#include <vector>

#include "placement/state/reservations.h"
#include "placement/state/snapshot.h"

namespace weft {

GangRecovery save_recovery(const State& state, const Reservations& reservations);
Memory save_memory(const State& state, GangRecovery recovery, const RequestMix& mix);
StateSnapshot save_snapshot(const State& state, Memory memory);

// Call this once every pod and node is known. Returns the gangs that got a reservation back.
std::vector<Gang*> restore_recovery(GangRecovery recovery, State& state, Reservations& reservations,
                                    Time now);

// Sorts the snapshot's pods into the order in which its scheduler first saw them.
void sort_by_arrival(StateSnapshot& snapshot);

}  // namespace weft
