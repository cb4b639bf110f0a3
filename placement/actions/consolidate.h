// Chooses movable pods whose move to other nodes lets a waiting gang start.
//
// This is the victim search with each pod priced by its GPUs. A moved pod keeps its quota, so the
// gang must be within its limits already, and neither priorities nor guarantees matter. The choice
// stands only if every moved pod has a place that is free now. Preempt then carries it out.
#pragma once

#include "placement/actions/action.h"
#include "placement/actions/victim_selection.h"
#include "placement/queue/scheduling_queue.h"
#include "placement/state/moves.h"

namespace weft {

class Consolidate final : public GangAction {
 public:
  Consolidate(State& state, Reservations& reservations, Admission& admission,
              SchedulingQueue& queue, const Moves& moves, VictimIndex& victims)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        moves_(moves),
        selector_(state, reservations, admission, victims) {}

  // Sets `attempt.moves` if it finds some.
  ActionResult run(Attempt& attempt, Cycle& cycle) override;

 private:
  // What one search has found so far.
  struct MoveSearch {
    const Gang& gang;
    const GangAsk& ask;
    const Cycle& cycle;
    std::vector<Pod*> movable;
    Time retry_at = kNever;  // When more pods may be moved.
  };

  bool could_help(const Attempt& attempt);
  void list_movable(MoveSearch& search);
  std::optional<VictimSelection> select(MoveSearch& search);
  std::optional<VictimSelection> choose_victims(MoveSearch& search);
  void withhold_from_replacements(const MoveSearch& search, std::span<Pod* const> victims);
  void find_new_places(const MoveSearch& search, VictimSelection& selection);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  SchedulingQueue& queue_;
  const Moves& moves_;
  VictimSelector selector_;
};

// The most GPU parts that moves could bring together: all that are free. No capacity may be
// withheld.
std::int64_t count_parts_to_consolidate(const State& state);

}  // namespace weft
