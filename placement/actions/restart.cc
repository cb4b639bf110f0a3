#include "placement/actions/restart.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/duration.h"
#include "base/text.h"
#include "placement/actions/gang_restart.h"
#include "placement/cluster/holdings.h"

namespace weft {
namespace {

bool wants_to_leave_its_gpus(const Pod& pod, const Cluster& cluster) {
  if (!pod.membership().restarts_on_gpu_failure) return false;
  const Node& node = cluster[pod.allocation->node];
  for (const GpuIndex card : list_failed_gpus(node, *pod.allocation)) {
    if (!node.topology.gpus[card].may_be_sound()) return true;
  }
  return false;
}

}  // namespace

ActionResult Restart::run(Attempt& attempt, Cycle& cycle) {
  const std::vector<Pod*> running = list_restartable(attempt, state_.settings());
  const bool is_restarted = !running.empty() && restart_if_broken(attempt, running, cycle.now);
  return is_restarted ? ActionResult::done : ActionResult::try_next_action;
}

void Restart::note_status(Gang& gang, const GangStatus& status, Time now) {
  const bool is_short = status.is_running() && !status.has_its_minimum();
  gang.short_since = is_short ? std::min(gang.short_since, now) : kNever;
  gang.is_intact |= status.is_running() && !is_short;
}

bool Restart::restart_if_broken(Attempt& attempt, const std::vector<Pod*>& running, Time now) {
  Gang& gang = attempt.gang;
  if (!state_.settings().restarts_broken_gangs) return false;
  const auto on_failed_gpu = std::ranges::find_if(
      running, [this](const Pod* pod) { return wants_to_leave_its_gpus(*pod, state_.cluster()); });
  if (on_failed_gpu == running.end() && !attempt.unmet) return false;

  const GangStatus& status = attempt.unmet ? attempt.unmet->status : attempt.status;
  std::vector<Pod*> members = status.list_replacements();
  // Without all its replacements, it is not known whether the gang would fit anywhere.
  if (std::ssize(members) < status.shortfall(status.stage())) return false;
  std::string why;
  if (on_failed_gpu != running.end()) {
    gang.retry_at = std::min(gang.retry_at, now + kRestartReview);
    why = fmt::format("a GPU of its member {} has failed", (*on_failed_gpu)->spec.ref.name);
  } else if (!members.empty() && is_overdue(gang, now)) {
    why = fmt::format("its member {} found no place beside the others within {}",
                      members.front()->spec.ref.name,
                      format_duration(state_.settings().restart_hold));
  } else {
    return false;
  }
  members.insert(members.end(), running.begin(), running.end());
  return move(gang, status, std::move(members), why, now);
}

// The lost member's reservation lasts for `restartHold`, and its expiry causes an attempt.
bool Restart::is_overdue(Gang& gang, Time now) const {
  const auto is_for_lost = [](const Reservation& member) { return member.rank.has_value(); };
  if (gang.is_intact || gang.short_since == kNever ||
      std::ranges::any_of(reservations_.of(gang, Reservation::Kind::member), is_for_lost)) {
    return false;
  }
  Time waiting_since = now;  // By weft's own clock, which may be ahead of the API server's.
  for (const Pod* pod : gang.members) {
    if (pod->waits()) waiting_since = std::min(waiting_since, pod->seen_at);
  }
  // An elastic member may have been waiting since long before the loss.
  const Time due = std::max(waiting_since, gang.short_since) + state_.settings().restart_hold;
  if (now < due) gang.retry_at = std::min(gang.retry_at, due);
  return now >= due;
}

bool Restart::move(Gang& gang, const GangStatus& status, std::vector<Pod*> members,
                   const std::string& why, Time now) {
  std::ranges::sort(members, in_rank_order);
  const auto place = find_new_place(gang, status.ask_afresh(members), members, now);
  if (!place || !do_budgets_allow_restart(gang, members, state_.pdbs(), now)) return false;

  Duration grace{};
  for (const Pod* pod : members) grace = std::max(grace, pod->spec.grace);
  reservations_.release(gang, Reservation::Kind::member);
  std::set<NodeId> reused;  // The new place needs the capacity that members have there.
  for (std::size_t i = 0; i < members.size(); ++i) {
    Allocation allocation = (*place)[i];
    allocation.is_reserved = true;
    if (!is_still_free(state_.cluster()[allocation.node], allocation)) {
      reused.insert(allocation.node);
      continue;
    }
    reservations_.add({.kind = Reservation::Kind::member,
                       .owner = &gang,
                       .allocations = {std::move(allocation)},
                       .until = now + grace + state_.settings().restart_hold,
                       .stage = members[i]->membership().stage,
                       .rank = members[i]->membership().rank});
  }
  std::erase_if(members, [](const Pod* pod) { return !pod->runs(); });
  EvictionCause cause = describe_restart(fmt::format(
      "Evicted to restart gang {} whole where it fits: {}.", printable(gang.name), why));
  for (Pod* pod : members) {
    cause.keeps_capacity = reused.contains(pod->allocation->node);
    evictor_.evict(*pod, cause, Evictor::Persistence::none, now);
  }
  for (Pod* pod : members) evictor_.send(*pod, Evictor::Persistence::insists, now);
  return true;
}

// The gang evicts no one for its new place, and takes nothing that is reserved for others.
std::optional<std::vector<Allocation>> Restart::find_new_place(const Gang& gang, GangAsk ask,
                                                               std::span<Pod* const> members,
                                                               Time now) {
  const std::vector<const Reservation*> heads = reservations_.list_heads(gang.respected);
  const std::set<const Pod*> kept_for_bookings =
      reservations_.windows().find_booked(gang.windows, /*leavers_stay=*/false, {}, now).covering;
  Statement view = reservations_.future_view_for(gang, gang.respected, gang.windows, now);
  for (const Pod* pod : members) {
    if (!pod->allocation) continue;
    const auto awaits_it = [&](const Reservation* head) {
      return head->keeps_capacity() && head->is_on(pod->allocation->node) &&
             head->counts_on(*pod, now);
    };
    if (std::ranges::none_of(heads, awaits_it) && !kept_for_bookings.contains(pod)) {
      view.release(*pod->allocation);
    }
    view.refund(pod->entry.charge);
  }
  return admission_.place(std::move(ask), gang.scope());
}

}  // namespace weft
