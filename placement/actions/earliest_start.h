// Works out where and when a waiting gang could start at the earliest, if it waited for running
// pods to end. This is the victim search with each pod priced by the time at which it ends.
#pragma once

#include "placement/actions/victim_index.h"
#include "placement/search/admission.h"
#include "placement/state/reservations.h"

namespace weft {

struct StartQuestion {
  Gang& gang;
  const GangAsk& ask;
  // The queue heads whose capacity the view withholds. The pods that they wait for free
  // no capacity for this gang.
  std::vector<const Reservation*> beside;
  // Also wait for the pods that are not expected to end. That is for explaining, not for reserving.
  bool waits_for_any_pod = false;
  std::set<const Pod*> kept_for_bookings;  // What these free goes to a booking.
};

// The cluster that a start is planned in.
struct FutureView {
  std::function<Statement(const NodeFilter&)> open;
  std::vector<const Reservation*> withheld;  // The preemptions and windows that it withholds.
};

// Returns the reservation that the gang would have as a queue head, and changes nothing.
std::optional<Reservation> find_earliest_start(const State& state, Admission& admission,
                                               VictimIndex& index, const StartQuestion& question,
                                               const FutureView& view, Time now);

// Whether a pod on the head's nodes that it waits for is no longer expected to leave.
bool waits_in_vain(const Reservation& head, const State& state, const StartQuestion& question,
                   Time now);

// What `awaited_gpus` comes to now that some of those pods may have left.
double count_awaited_gpus(const Reservation& head, const State& state);

// Whether the pod is scavenger work that the gang will evict once the other pods have left.
bool gives_way(const Pod& pod, const Gang& gang, const State& state);

}  // namespace weft
