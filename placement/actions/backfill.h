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

}  // namespace weft
