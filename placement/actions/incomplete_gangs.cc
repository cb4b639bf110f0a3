#include "placement/actions/incomplete_gangs.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace weft {
namespace {

// Numbers of member reservations: by stage and whether the member was lost, and then by its GPUs.
using Wanted = std::map<std::pair<int, bool>, std::map<std::int64_t, int, std::greater<>>>;

std::int64_t count_gpus(const Reservation& member) {
  return member.allocations.front().resources.gpus;
}

// The largest reservations are kept, since those suit the missing members whatever their roles.
Wanted count_wanted(const Gang& gang, const GangStatus& status,
                    std::span<const Reservation> reserved) {
  Wanted wanted;
  std::map<int, int> last_minimums;  // By stage. They stand in while the gang has no member.
  for (const Reservation& member : reserved) {
    ++wanted[{member.stage, member.rank.has_value()}][count_gpus(member)];
    if (member.minimum > 0) last_minimums[member.stage] = member.minimum;
  }
  for (auto& [kind, by_gpus] : wanted) {
    const auto [stage, are_lost] = kind;
    int left = are_lost ? status.shortfall(stage) : status.still_to_come(stage);
    if (are_lost && gang.members.empty()) {
      left = last_minimums.try_emplace(stage, kMaxGangSize).first->second;
    }
    for (auto& [gpus, count] : by_gpus) {
      count = std::min(count, left);
      left -= count;
    }
  }
  return wanted;
}

}  // namespace

void IncompleteGangs::review_reservations(Gang& gang, const GangStatus& status, Time now) {
  if (!status.has_reservation(Reservation::Kind::member)) return;
  const auto is_over = [](const Pod* pod) {
    return pod->phase == Phase::succeeded || pod->spec.terminating;
  };
  const bool is_abandoned = gang.controller.empty() && std::ranges::all_of(gang.members, is_over);
  Wanted wanted = count_wanted(gang, status, reservations_.of(gang, Reservation::Kind::member));
  bool has_expired = false;
  reservations_.release_if(gang, Reservation::Kind::member, [&](const Reservation& member) {
    const bool is_lost = member.rank.has_value();
    const bool is_wanted = wanted[{member.stage, is_lost}][count_gpus(member)]-- > 0;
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
  if (pod.gang != nullptr && pod.phase >= Phase::binding && !pod.spec.terminating) {
    pod.gang->is_intact = false;
  }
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
