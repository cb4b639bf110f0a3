#include "placement/actions/incomplete_gangs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft {

void IncompleteGangs::review_reservations(Gang& gang, const GangStatus& status, Time now) {
  if (!status.has_reservation(Reservation::Kind::member)) return;
  const auto has_succeeded = [](const Pod* pod) { return pod->phase == Phase::succeeded; };
  const bool is_abandoned =
      gang.controller.empty() && std::ranges::all_of(gang.members, has_succeeded);
  const auto count_wanted = [&](int stage, bool are_lost) {
    if (!are_lost) return status.still_to_come(stage);
    return gang.members.empty() ? kMaxGangSize : status.shortfall(stage);
  };

  std::map<std::pair<int, bool>, int> wanted;
  bool has_expired = false;
  reservations_.release_if(gang, Reservation::Kind::member, [&](const Reservation& member) {
    const bool is_lost = member.rank.has_value();
    const auto [left, is_first] = wanted.try_emplace({member.stage, is_lost});
    if (is_first) left->second = count_wanted(member.stage, is_lost);
    const bool is_wanted = left->second-- > 0;
    if (is_wanted && !is_abandoned && now < member.until) return false;
    has_expired = has_expired || (is_wanted && is_lost);
    return true;
  });

  const auto running = std::ranges::find_if(gang.members, &Pod::runs);
  const int short_by = status.shortfall(status.stage());
  if (!has_expired || short_by == 0 || running == gang.members.end()) return;
  outbox_.notify((*running)->spec.ref, "GangBelowMinimum",
                 fmt::format("Gang {} is still {} below its minimum, and capacity is no longer "
                             "reserved for the missing members.",
                             printable(gang.name), count_of(short_by, "member")));
}

void IncompleteGangs::review_partial_bind(Gang& gang, const GangStatus& status,
                                          bool rest_cannot_fit, Time now) {
  if (std::ranges::count(gang.members, Phase::binding, &Pod::phase) > 0) return;
  if (status.stranded().empty()) {
    close_partial_binds(gang, status);
    return;
  }
  for (const Pod* pod : status.stranded()) state_.add_partial_bind(gang, pod->spec.start_id);
  gang.gate.resume(status.stranded().front()->spec.start_id);
  gang.rollback_at = std::min(gang.rollback_at, now + kHold);
  const bool is_under_way = std::ranges::any_of(gang.members, &Pod::holds);
  if (!rest_cannot_fit && (now < gang.rollback_at || is_under_way)) return;

  reservations_.release(gang, Reservation::Kind::member);
  if (!state_.settings().evictions) return;
  const EvictionCause cause{
      .reason = "StartUndone",
      .text = fmt::format("Evicted, because only some members of gang {} were bound and the rest "
                          "cannot be.",
                          printable(gang.name))};
  for (Pod* pod : status.stranded()) {
    evictor_.evict(*pod, cause, Evictor::Persistence::insists, now);
  }
}

// Either no member of those starts runs, or the gang is whole.
void IncompleteGangs::close_partial_binds(Gang& gang, const GangStatus& status) {
  gang.rollback_at = kNever;
  // A victim's eviction may yet be cancelled, or the victim may outlive this run of weft.
  const auto is_still_there = [&](const Pod* pod) {
    return pod->is_victim() && !pod->spec.terminating &&
           gang.partial_binds.contains(pod->spec.start_id);
  };
  if (gang.partial_binds.empty() || std::ranges::any_of(gang.members, is_still_there)) return;
  state_.clear_partial_binds(gang);
  if (!status.is_running()) reservations_.release(gang, Reservation::Kind::member);
}

void IncompleteGangs::note_lost_member(Pod& pod, Time now) {
  if (pod.is_to_be_replaced()) reservations_.reserve_for_replacement(pod, now);
  if (pod.gang != nullptr && pod.phase == Phase::bound) pod.gang->has_grown = false;
  if (pod.gang == nullptr || pod.phase >= Phase::bound) return;
  // If this pod was to be bound last, record the partial bind now, since deleting the pod removes
  // the evidence.
  const auto awaits_it = [&](const Pod* member) {
    return member->phase == Phase::bound && member->spec.start_id == pod.uid();
  };
  if (std::ranges::any_of(pod.gang->members, awaits_it)) {
    state_.add_partial_bind(*pod.gang, pod.uid());
  }
}

}  // namespace weft
