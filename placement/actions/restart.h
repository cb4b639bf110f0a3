// Evicts a whole gang that cannot work where it is, so that its controller creates it anew:
//
// - It has lost a member whose replacement found no place within `restartHold`, or a member that
//   opted in is on a failed GPU. It is restarted only if it fits elsewhere, and that capacity is
//   reserved for it.
// - It is bound, and is not running within `startTimeout`. It then backs off.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/actions/action.h"
#include "placement/binding/evictor.h"
#include "placement/search/admission.h"

namespace weft {

class Restart final : public GangAction {
 public:
  Restart(State& state, Reservations& reservations, Admission& admission, PodReconciler& reconciler,
          Evictor& evictor)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        reconciler_(reconciler),
        evictor_(evictor) {}

  ActionResult run(Attempt& attempt, Cycle& cycle) override;

  // Call this at the start of each attempt, whichever action then ends it.
  static void note_status(Gang& gang, const GangStatus& status, Time now);
  // Call this when a pending pod joins a gang. It pauses the pod if that gang is backing off.
  void apply_backoff(Pod& pod, Time now) const;

 private:
  // It outlives the Gang, which is forgotten while it has no member.
  struct FailedStart {
    Backoff backoff;
    std::vector<NodeId> nodes;
  };

  bool restart_if_late(Gang& gang, const std::vector<Pod*>& running, Time now);
  bool restart_if_broken(Attempt& attempt, const std::vector<Pod*>& running, Time now);
  bool is_overdue(Gang& gang, Time now) const;
  bool move(Gang& gang, const GangStatus& status, std::vector<Pod*> members, const std::string& why,
            Time now);
  std::optional<std::vector<Allocation>> find_new_place(const Gang& gang, GangAsk ask,
                                                        std::span<Pod* const> members, Time now);
  bool do_budgets_allow(Gang& gang, std::span<Pod* const> members, Time now) const;

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  PodReconciler& reconciler_;
  Evictor& evictor_;

  std::map<std::string, FailedStart> failed_starts_;  // By the gang's key.
};

}  // namespace weft
