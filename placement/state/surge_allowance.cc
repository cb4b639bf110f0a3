#include "placement/state/surge_allowance.h"

#include <utility>

namespace weft {
namespace {

Charge toward_limits_only(const Charge& charge) {
  return {{charge.scope.queue}, charge.amounts, /*limits_only=*/true};
}

}  // namespace

SurgeAllowance::SurgeAllowance(const State& state, Accounts& accounts, const Gang& gang)
    : accounts_(accounts) {
  if (!gang.is_in_rolling_update || gang.members.empty()) return;
  const Revision& revision = gang.revision();
  for (const Pod* pod : state.revisions().list_others(revision)) {
    if (std::cmp_greater_equal(waived_.size(), revision.surge)) break;
    const Charge& charge = pod->entry.charge;
    // A victim search refunds the pods that are leaving, and those that the gang may evict.
    if (pod->is_victim() || pod->spec.terminating || charge.limits_only ||
        charge.scope.queue != gang.queue || pod->entry.priority < gang.priority()) {
      continue;
    }
    accounts_.remove(waived_.emplace_back(charge));
    accounts_.add(toward_limits_only(charge));
  }
}

SurgeAllowance::~SurgeAllowance() {
  for (const Charge& charge : waived_) {
    accounts_.remove(toward_limits_only(charge));
    accounts_.add(charge);
  }
}

}  // namespace weft
