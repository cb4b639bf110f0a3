// An action is one scheduling policy. The scheduler runs its actions through these interfaces, and
// no action calls another.
#pragma once

#include <cstdint>
#include <optional>

#include "placement/state/gang_status.h"

namespace weft {

// What the attempts of one round share.
struct Cycle {
  Time now;
  // Behind each of these heads, a gang that waits for the same nodes found no reservation.
  HeadSet blocking_heads;
  int quota_heads = 0;             // How many of `heads` wait for a limit.
  std::vector<const Gang*> heads;  // The queue heads that have had their attempts.

  bool has_passed(const Gang& head) const { return std::ranges::count(heads, &head) > 0; }
};

// The pods that must leave for a gang to start.
struct VictimSelection {
  std::vector<Allocation> allocations;  // Where the gang goes once the victims are gone.
  std::vector<Pod*> victims;            // In the order of their eviction.
  std::vector<Gang*> ended_gangs;       // The gangs that are evicted whole.
  // If the victims are moved, this has the place for each one's replacement.
  std::vector<Allocation> new_places;
};

// One gang's scheduling attempt, which passes from action to action.
struct Attempt {
  // What the gang needs and found no free capacity for.
  struct Unmet {
    GangStatus status;
    GangAsk ask;
  };

  Gang& gang;
  const GangStatus& status;         // As of the start of the attempt.
  std::size_t turn = 0;             // How many more members may be placed. It counts down.
  bool may_displace_heads = false;  // Otherwise it becomes a head only beside all that there are.
  // The queue heads whose capacity the gang takes only if it fits nowhere else. They include those
  // that it respects.
  HeadSet avoided;
  std::optional<Unmet> unmet;
  // The pods to move so that the gang fits. Consolidate chooses them, and Preempt evicts them.
  std::optional<VictimSelection> moves;
};

enum class ActionResult : std::uint8_t { try_next_action, done };

// Runs for each gang of a round, until one action is done with the gang.
class GangAction {
 public:
  virtual ~GangAction() = default;
  virtual ActionResult run(Attempt& attempt, Cycle& cycle) = 0;
};

// Runs within kActionPeriod of every round, and whenever any periodic action asks to.
class PeriodicAction {
 public:
  virtual ~PeriodicAction() = default;
  // Returns when to run again even if nothing else happens, or kNever.
  virtual Time tick(Time now) = 0;
};

inline constexpr Duration kActionPeriod = 1s;

}  // namespace weft
