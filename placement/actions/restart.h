// Evicts a whole gang that cannot work where it is, so that its controller creates it anew. That is
// a gang that has lost a member whose replacement found no place within `restartHold`, or one with
// a member that opted in and is on a failed GPU. It is restarted only if it fits elsewhere, and
// that capacity is reserved for it.
#pragma once

#include <string>
#include <vector>

#include "placement/actions/action.h"
#include "placement/binding/evictor.h"
#include "placement/search/admission.h"

namespace weft {

class Restart final : public GangAction {
 public:
  Restart(State& state, Reservations& reservations, Admission& admission, Evictor& evictor)
      : state_(state), reservations_(reservations), admission_(admission), evictor_(evictor) {}

  ActionResult run(Attempt& attempt, Cycle& cycle) override;

  // Call this at the start of each attempt, whichever action then ends it.
  static void note_status(Gang& gang, const GangStatus& status, Time now);

 private:
  bool restart_if_broken(Attempt& attempt, const std::vector<Pod*>& running, Time now);
  bool is_overdue(Gang& gang, Time now) const;
  bool move(Gang& gang, const GangStatus& status, std::vector<Pod*> members, const std::string& why,
            Time now);
  std::optional<std::vector<Allocation>> find_new_place(const Gang& gang, GangAsk ask,
                                                        std::span<Pod* const> members, Time now);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  Evictor& evictor_;
};

}  // namespace weft
