// Works out a waiting gang's earliest start when windows close some nodes for some of the time.
//
// Which windows bind a gang depends on when it starts, and that depends on which nodes it may use.
// So the search is repeated: with the windows that the start which it found would run into, and
// then from the end of each window that was in the way.
#pragma once

#include "placement/actions/earliest_start.h"
#include "placement/state/reservations.h"

namespace weft {

struct StartSearch {
  const State& state;
  Admission& admission;
  VictimIndex& index;
  Reservations& reservations;

  // Returns the reservation that the gang would have beside those heads, and changes nothing.
  std::optional<Reservation> find(StartQuestion question, const HeadSet& heads, Duration stay,
                                  Time now) const;
};

// Whether a head's start has slipped into a window that it was not planned around.
bool runs_into_a_window(const Reservation& head, Duration stay, const WindowReservations& windows,
                        Time now);

}  // namespace weft
