// Decides how long a queue head's reservation may keep GPUs idle.
//
// A reservation whose start is known keeps them until then, once that is within the horizon. One
// whose start is not known lapses for a while whenever it stops gaining capacity, so that GPUs do
// not idle behind pods that never end. When its gang has waited maxWait, it is firm: it holds until
// it has gained nothing for a whole horizon, and then the gang no longer waits for those pods.
#pragma once

#include "placement/state/reservations.h"

namespace weft {

// When the gang will have waited maxWait.
Time overdue_at(const Gang& gang, const Settings& settings);

// Sets the status and the firmness of a reservation, and its owner's time for reviewing them.
void review_lapse(Reservation& head, const Settings& settings, Time now);

// If the gang's firm reservation has held for too long, notes the pods that it was waiting for in
// `gang.outlasting_pods`, and marks it as stale.
void review_outlasting_pods(Gang& gang, const State& state, Reservations& reservations, Time now);

}  // namespace weft
