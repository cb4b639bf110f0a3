// The one definition of equivalent gangs: if a search fails for one, it would fail for any other
// that is at least as large and stays at least as long.
#pragma once

#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

#include "placement/state/gang_status.h"

namespace weft {

// Gangs are equivalent if they start whole or not at all, have no history, and ask for the same in
// the same queue and at the same priority, apart from the CPU and memory of their main members. Any
// other gang is equivalent only to itself, and only until its members change.
struct EquivalenceKey {
  static EquivalenceKey of(const Gang& gang, const GangStatus& status);

  bool is_unique() const { return arrival != 0; }
  auto operator<=>(const EquivalenceKey&) const = default;

  QueueId queue = kNoQueue;
  std::int32_t priority = 0;
  bool non_preemptible = false;
  bool is_scavenger = false;

  // These are set for a gang that is unique.
  std::uint64_t arrival = 0;
  std::uint64_t generation = 0;

  // These are set for the others.
  bool may_preempt = true;
  std::vector<std::pair<Request, int>> members;  // Runs of equal requests, in order of rank.
  Layout layout;
  std::optional<PodProfile> profile;  // For a lone pod that affinity or spread rules apply to.
};

// What tells equivalent gangs apart.
struct GangSize {
  static GangSize of(const GangStatus& status, Duration stay);

  Size least;  // Of any main member.
  Size most;
  Duration stay{};
};

}  // namespace weft
