#include "placement/state/gang.h"

#include <algorithm>

#include "base/text.h"

namespace weft {

bool Gang::has_waiting_members() const { return std::ranges::any_of(members, &Pod::waits); }

Time Gang::oldest() const {
  Time oldest = kNever;
  for (const Pod* pod : members) {
    if (pod->phase != Phase::succeeded) oldest = std::min(oldest, pod->spec.created);
  }
  return oldest;
}

Time Gang::owner_expected_until() const {
  constexpr Duration kOwnerWait = 2s;
  Time until;
  for (const Pod* pod : members) {
    if (pod->waits() && pod->membership().owner_unseen) {
      until = std::max(until, pod->seen_at + kOwnerWait);
    }
  }
  return until;
}

std::string describe(const Gang& gang, const Pod& member) {
  const PodRef& ref = member.spec.ref;
  return gang.name.empty() ? "pod " + ref.path() : "gang " + ref.ns + '/' + printable(gang.name);
}

}  // namespace weft
