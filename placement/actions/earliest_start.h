// Works out where and when a waiting gang could start at the earliest, if it waited for running
// pods to end. This is the victim search with each pod priced by the time at which it ends.
#pragma once

#include <optional>

#include "placement/search/admission.h"
#include "placement/state/reservations.h"

namespace weft {

// Returns the reservation that the gang would have as the queue head, and changes nothing.
std::optional<Reservation> find_earliest_start(const State& state, Reservations& reservations,
                                               Admission& admission, Gang& gang, const GangAsk& ask,
                                               Time now);

}  // namespace weft
