// Decides how long a queue head's reservation may keep GPUs idle.
//
// A reservation whose start is known keeps them until then, once that is within the horizon. One
// whose start is not known lapses for a while whenever it stops gaining capacity, so that GPUs do
// not idle behind pods that never end. When its gang has waited maxWait, it is firm, and holds
// for as long as it is plausible that the pods that it waits for will end.
#pragma once

#include "placement/state/reservations.h"

namespace weft {

// Sets the status and the firmness of a reservation, and its owner's time for reviewing them.
void review_lapse(Reservation& head, const Settings& settings, Time now);

// When a gang that is overdue from `overdue` on stops waiting for a pod with no known end.
Time given_up_at(const Pod& pod, Time overdue, const Settings& settings);

}  // namespace weft
