// Stops a queue from admitting new work while it is past its budget of GPU-hours. It evicts
// nothing.
#pragma once

#include "placement/actions/action.h"
#include "placement/queue/scheduling_queue.h"
#include "quota/budget.h"

namespace weft {

class QueueBudgets final : public PeriodicAction {
 public:
  QueueBudgets(State& state, SchedulingQueue& queue) : state_(state), queue_(queue) {}

  // Call this before any round. It follows the settings and the time.
  void refresh(Time now);
  // Follows the number of GPUs in use.
  Time tick(Time now) override;
  // When the first queue that is past its budget can admit work again.
  Time next_reset() const { return next_reset_; }

 private:
  State& state_;
  SchedulingQueue& queue_;
  Time next_change_ = kNever;  // It is kNever if no queue has a budget.
  Time next_reset_ = kNever;
};

}  // namespace weft
