// Words what guarantees and reservations mean for a waiting gang. The functions that return a
// string return sentences to append to a reason, each with its leading space.
#pragma once

#include "placement/state/reservations.h"

namespace weft {

// The gang would be placed at `allocations`, but for one of the `reservations`.
Refusal describe_reserved(const Gang& gang, std::span<const Allocation> allocations,
                          std::span<const Reservation* const> reservations, const State& state);

std::string describe_own_reservation(const Reservation& head, const Settings& settings);

// Says why a gang may not reclaim, if its queue has a guarantee of GPUs.
std::string describe_used_guarantee(const Gang& gang, const State& state);

}  // namespace weft
