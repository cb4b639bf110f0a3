#include "placement/gang.h"

#include <algorithm>

namespace weft {
namespace {

// An idle kube-scheduler reaches a fresh pod sooner than this, and shows whether it can use a
// nomination at all. A busy one finds the nomination waiting, and is spared a search.
constexpr Duration kNominationDelay = 100ms;

constexpr Duration kOwnerWait = 2s;

}  // namespace

Reason Pod::reason() const {
  if (gang != nullptr && gang->reason) return *gang->reason;
  return reporter.reason().value_or(Reason::no_room);
}

// A nomination blocks its room for other pods, and kube-scheduler does not retry those when it is
// withdrawn. So a pod that kube-scheduler's own filters refuse gets none until it reaches weft's.
void Pod::plan_nomination(Parked parked, Time now) {
  nominate_at = parked == Parked::by_weft ? now : now + kNominationDelay;
  if (parked == Parked::in_tree) nominate_at = kNever;
}

Time Gang::owner_expected_until() const {
  Time until;
  for (const Pod* pod : members) {
    if (pod->waits() && pod->membership().owner_unseen) {
      until = std::max(until, pod->seen_at + kOwnerWait);
    }
  }
  return until;
}

}  // namespace weft
