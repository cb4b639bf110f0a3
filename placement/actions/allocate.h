// Places a gang on free capacity: its minimum or nothing, and then as many more members as fit.
#pragma once

#include <vector>

#include "placement/actions/action.h"
#include "placement/actions/incomplete_gangs.h"
#include "placement/search/admission.h"

namespace weft {

class Allocate final : public GangAction {
 public:
  Allocate(State& state, Reservations& reservations, Admission& admission, SchedulingQueue& queue,
           PodReconciler& reconciler, IncompleteGangs& incomplete)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        reconciler_(reconciler),
        incomplete_(incomplete) {}

  // Sets `attempt.unmet` if the gang is ready and still lacks capacity.
  ActionResult run(Attempt& attempt, Cycle& cycle) override;

 private:
  bool place(Gang& gang, const GangStatus& status, const Cycle& cycle);
  bool must_try_beside_head(const Gang& gang, const GangStatus& status) const;
  bool hold_minimum(Gang& gang, const GangStatus& status, const Cycle& cycle);
  bool hold_offered_first(Gang& gang, const GangStatus& status, const std::vector<Pod*>& members,
                          std::size_t at_least, const Cycle& cycle);
  bool hold_most(Gang& gang, const GangStatus& status, std::vector<Pod*> members,
                 std::size_t at_least, const Cycle& cycle);
  void release_holds(Gang& gang, int stage, Time now);
  std::optional<Attempt::Unmet> find_unmet(Gang& gang, Time now);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  IncompleteGangs& incomplete_;
};

}  // namespace weft
