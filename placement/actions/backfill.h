// Reserves capacity for the first gang in the queue that does not fit, so that smaller gangs cannot
// starve it. They may still backfill that capacity if they will end before the queue head starts.
#pragma once

#include "placement/actions/action.h"
#include "placement/queue/scheduling_queue.h"
#include "placement/search/admission.h"

namespace weft {

class Backfill final : public GangAction {
 public:
  Backfill(State& state, Reservations& reservations, Admission& admission, SchedulingQueue& queue)
      : state_(state), reservations_(reservations), admission_(admission), queue_(queue) {}

  // Sets `cycle.is_behind_head` if the gang becomes the queue head or remains it.
  ActionResult run(Attempt& attempt, Cycle& cycle) override;

 private:
  bool reserve(Gang& gang, const Attempt::Unmet& unmet, Time now);
  void lapse_if_idle(Gang& gang, Time now);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  SchedulingQueue& queue_;

  Time replan_at_;  // In a large cluster the reservation is not planned again for every change.
};

// How long the gang's waiting members would keep their capacity. It is Duration::max() if one
// states no runtime, or if a PodDisruptionBudget could keep one past its limit.
Duration longest_stay(const State& state, const Gang& gang, const GangStatus& status);

// Whether a gang behind the queue head would delay the head by using its reserved capacity.
bool would_delay(const Reservation& head, Duration stay, Time now);

}  // namespace weft
