// Places a gang on free capacity: its minimum or nothing, and then as many more members as fit in
// its turn.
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
  bool place(Attempt& attempt, Time now);
  void withhold(const Gang& gang, const GangStatus& status, const HeadSet& heads, Time now);
  bool hold_minimum(Attempt& attempt, const GangStatus& status, Time now);
  bool hold_roles(Attempt& attempt, const GangStatus& status, Time now);
  bool replan_holders(Attempt& attempt, const GangStatus& status, Time now);
  bool hold_offered_first(Attempt& attempt, const GangStatus& status,
                          const std::vector<Pod*>& members, std::size_t at_least, Time now);
  bool hold_most(Attempt& attempt, const GangStatus& status, std::vector<Pod*> members,
                 std::size_t at_least, Time now);
  void hold(Gang& gang, const GangStatus& status, std::span<Pod* const> members,
            std::span<Allocation> allocations, Time now);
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
