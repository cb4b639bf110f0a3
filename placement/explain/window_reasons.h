// Words what windows mean for a waiting gang.
#pragma once

#include <span>
#include <string>

#include "placement/search/ask.h"
#include "placement/state/window_reservations.h"

namespace weft {

// The gang would be placed at `allocations`, but for those windows.
Refusal describe_closed(std::span<const Allocation> allocations,
                        std::span<const WindowReservation* const> windows, const State& state,
                        Time now);

// For a gang that lacks capacity anyway: a sentence, with its leading space, about the first of the
// windows that is on nodes which it could use. It is empty if none is.
std::string mention_windows(const GangAsk& ask, std::span<const WindowReservation* const> windows,
                            const Cluster& cluster);

}  // namespace weft
