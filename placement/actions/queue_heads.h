// Decides which queue heads' reservations a gang has to respect.
//
// A gang respects the reservations of the gangs that had their attempts before it in the round, and
// those that have precedence. There are three exceptions. Scavenger work respects no head that
// could evict it. Work within its guarantee respects no head of another queue, unless that head is
// within a guarantee too and its reservation is firm. Work of a queue that has booked GPUs to spare
// respects no head of another queue that is on their nodes.
#pragma once

#include "placement/actions/action.h"

namespace weft {

struct HeadsAhead {
  std::vector<const Reservation*> binding;
  // The gang may take these reservations' capacity by one of the exceptions.
  std::vector<const Reservation*> yielding;
};

// A head that waits for a limit keeps nothing from the gangs under other top-level queues.
enum class Heads : std::uint8_t { related, all };

// With `has_precedence`, only the gang's own queue, recovering gangs and guaranteed work are ahead.
HeadsAhead list_heads_ahead(const Gang& gang, bool has_precedence, const Cycle& cycle,
                            const State& state, const Reservations& reservations, Heads which);

// Those of the binding heads of a gang without precedence that keep capacity and not only quota.
std::vector<const Reservation*> list_heads_keeping_capacity_from(const Gang& gang,
                                                                 const Cycle& cycle,
                                                                 const State& state,
                                                                 const Reservations& reservations);

// Those of `heads` that would be delayed by work that started now and stayed that long.
HeadSet list_delayed(std::span<const Reservation* const> heads, Duration stay, Time now);

}  // namespace weft
