#include "placement/queue/equivalence_key.h"

#include <algorithm>

namespace weft {
namespace {

bool is_subject_to_pod_rules(const Pod& pod) {
  return !pod.spec.pod_rules.empty() || pod.gang->is_repelled;
}

bool is_decided_by_its_requests(const Gang& gang, const GangStatus& status, Time now) {
  const auto is_special = [&](const Pod* pod) {
    return !pod->rejected.empty() || !pod->membership().later.empty() ||
           (gang.members.size() > 1 && is_subject_to_pod_rules(*pod));
  };
  const bool starts_whole = status.available().size() == gang.members.size() &&
                            std::ssize(gang.members) == status.needed();
  const bool has_history = !gang.sort_key.is_new ||
                           status.has_reservation(Reservation::Kind::member) ||
                           status.has_reservation(Reservation::Kind::preemption);
  const bool waits_for_time = gang.awaits_verdict || gang.preemption_backoff.is_waiting(now) ||
                              now < gang.owner_expected_until();
  return starts_whole && !has_history && !waits_for_time &&
         std::ranges::none_of(gang.members, is_special);
}

}  // namespace

EquivalenceKey EquivalenceKey::of(const Gang& gang, const GangStatus& status, Time now) {
  EquivalenceKey key{gang.queue, gang.priority(), gang.non_preemptible, gang.is_scavenger};
  if (!is_decided_by_its_requests(gang, status, now)) {
    key.arrival = gang.sort_key.arrival;
    key.generation = gang.generation;
    return key;
  }
  key.layout = status.layout();
  for (const Pod* pod : status.available()) {
    if (key.members.empty() || key.members.back().first != pod->spec.request) {
      key.members.emplace_back(pod->spec.request, 0);
    }
    ++key.members.back().second;
    if (is_subject_to_pod_rules(*pod)) key.profile = *pod->profile;
    key.may_preempt = key.may_preempt && pod->spec.may_preempt;
  }
  return key;
}

}  // namespace weft
