// Telling the members that wait why.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

// The pods of a gang are created in a burst, during which it is not worth saying that some are
// missing.
constexpr Duration kBurst = 300ms;

// Whoever may read the Events of one namespace learns no names of another.
std::string describe_to(const Gang& reader, const Gang& gang) {
  const Pod& member = *gang.members.front();
  if (member.spec.ref.ns == reader.members.front()->spec.ref.ns) return describe(gang, member);
  return fmt::format("a {} of another namespace", gang.name.empty() ? "pod" : "gang");
}

}  // namespace

// Those on the nodes that could hold `request`, for other gangs.
std::int64_t Scheduler::gpus_set_aside(const Gang& gang, const Request& request) const {
  std::int64_t gpus = 0;
  const auto count = [&](const Allocation& allocation) {
    gpus += could_ever_hold(cluster_[allocation.node], request) ? allocation.resources.gpus : 0;
  };
  for (const auto& [arrival, pod] : holding_) {
    if (pod->gang != &gang) count(*pod->allocation);
  }
  for (const auto& [sort_key, other] : keeping_room_) {
    for (const Vacancy& vacancy : other->vacancies) {
      if (other != &gang) count(vacancy.allocation);
    }
  }
  return gpus;
}

// Counting the nodes holds up every call from kube-scheduler, so in a large cluster like pods share
// a count for as long as they would a failed search. `open_reviews` allows for that.
Stamp Scheduler::recent_stamp(Time now) {
  if (now >= recent_until_) {
    recent_stamp_ = cluster_.stamp();
    recent_until_ = now + rest_after(accounting_.count_pods());
  }
  return recent_stamp_;
}

Refusal Scheduler::explain(Gang& gang, const GangStatus& status, Stamp as_of) {
  if (auto not_ready_reason = objection_to(gang, status)) return *std::move(not_ready_reason);
  const std::optional<GangAsk> ask = status.ask_for_next();
  if (!ask) {
    const auto paused = std::ranges::find_if(
        gang.members, [](const Pod* pod) { return pod->waits() && pod->pause; });
    if (paused == gang.members.end()) {
      return {Reason::gang_incomplete,
              fmt::format("Waits until the members of gang {} that come before it are bound.",
                          printable(gang.name))};
    }
    const Refusal& why = (*paused)->pause->why;
    return {why.reason, fmt::format("Gang {} waits for its member {}: {}", printable(gang.name),
                                    (*paused)->spec.ref.name, why.detail)};
  }
  if (const auto& preemption = gang.preemption; preemption && !preemption->is_taken_up) {
    std::set<NodeId> nodes;
    for (const Allocation& allocation : preemption->room) nodes.insert(allocation.node);
    const auto victims = static_cast<std::int64_t>(preemption->victims_in_all);
    return {
        Reason::preempting,
        fmt::format("Room on {}{} is kept for it, and waits for pods to leave; {} evicted for it.",
                    cluster_[*nodes.begin()].spec.name,
                    nodes.size() > 1 ? " and " + count_of(std::ssize(nodes) - 1, "other node") : "",
                    count_of(victims, "pod") + (victims == 1 ? " is" : " are"))};
  }
  Refusal refusal = explain_lack(gang, *ask, as_of);
  if (gang.preemption_blocker && refusal.reason != Reason::never_fits) {
    if (gang.preemption_blocker->reason == Reason::disruption_budget) {
      refusal.reason = gang.preemption_blocker->reason;
    }
    refusal.detail += ' ' + gang.preemption_blocker->detail;
  }
  const auto is_reconfiguring = [](const Node& node) { return node.sharing.is_reconfiguring; };
  if (refusal.reason == Reason::never_fits && !recuts_.empty() &&
      std::ranges::any_of(cluster_.nodes(), is_reconfiguring)) {
    refusal.detail += " Nodes are being recut, which may change that.";
  }
  refusal.detail += describe_place_in_line(gang);
  return refusal;
}

Refusal Scheduler::explain_lack(Gang& gang, const GangAsk& ask, Stamp as_of) {
  Trial with_its_own_room(cluster_);
  for (const Vacancy& vacancy : gang.vacancies) with_its_own_room.release(vacancy.allocation);
  Supposing accounts(accounting_.accounts());
  accounts.without(gang.kept);
  Refusal refusal = planner_.explain(ask, as_of);
  if (refusal.reason == Reason::never_fits) return refusal;
  if (auto kept_for_another = explain_fence(gang, ask)) return *std::move(kept_for_another);
  if (auto breach = admission_.explain(ask, gang.scope())) return *std::move(breach);
  if (refusal.reason != Reason::no_room) return refusal;
  if (const std::int64_t gpus = gpus_set_aside(gang, *ask.members.front().request); gpus > 0) {
    refusal.detail += fmt::format(
        " Not counted as free: {} set aside for pods that are starting or being replaced.",
        count_of(gpus, "GPU"));
  }
  return refusal;
}

// The fence is down by now, so if the gang fits, that is what stopped it.
std::optional<Refusal> Scheduler::explain_fence(const Gang& gang, const GangAsk& ask) {
  const bool by_reservation =
      gang.is_fenced && reservation_ && !reservation_->gang->members.empty();
  if (!by_reservation && preempting_.empty()) return std::nullopt;
  const Trial trial(cluster_);
  const auto room = admission_.place(ask, gang.scope());
  if (!room) return std::nullopt;
  const std::string asked = accounting_.tree().describe(kGpu, amounts_of(cluster_, *room)[kGpu]);
  for (const auto& [arrival, other] : preempting_) {
    const bool is_there =
        std::ranges::count(other->preemption->room, room->front().node, &Allocation::node) > 0;
    if (other->members.empty() || (by_reservation && !is_there)) continue;
    return Refusal{
        Reason::reserved,
        fmt::format("Asks for {}; the free room is kept for {}, for which pods are leaving.", asked,
                    describe_to(gang, *other))};
  }
  if (!by_reservation) return std::nullopt;
  const Gang& head = *reservation_->gang;
  return Refusal{
      Reason::reserved,
      fmt::format("Asks for {}; the free room is reserved for {}, which is first in line{}", asked,
                  describe_to(gang, head),
                  reservation_->start == kNever
                      ? "."
                      : fmt::format(" and expected to start by {}. A pod whose "
                                    "weft.scheduler/max-runtime and grace period end by then may "
                                    "use that room.",
                                    format_seconds(reservation_->start)))};
}

std::string Scheduler::describe_place_in_line(const Gang& gang) const {
  if (!reservation_ || reservation_->gang != &gang) return "";
  if (reservation_->room.empty()) {
    if (cluster_.settings().reservation_timeout == 0s) return "";
    return fmt::format(
        " It is first in line, but its reservation gained no room and has lapsed until {}.",
        format_seconds(gang.lapsed_until));
  }
  return " It is first in line, and room is reserved for it; " +
         (reservation_->start == kNever
              ? "its start is not known, since pods that it waits for state no max-runtime."
              : fmt::format("it is expected to start by {}.", format_seconds(reservation_->start)));
}

// Tells the waiting members why. Returns when their numbers are next worth a look.
Time Scheduler::tell_members(Gang& gang, const GangStatus& status, Time now) {
  Time retell_at = kNever;
  gang.stands_until = kNever;
  gang.reported_at = now;
  const bool still_forming = status.not_ready_reason() &&
                             status.not_ready_reason()->reason == Reason::gang_incomplete &&
                             now < gang.last_joined + kBurst;
  if (const Time quiet_until =
          std::max(gang.owner_expected_until(), still_forming ? gang.last_joined + kBurst : Time());
      now < quiet_until) {
    gang.reason = Reason::gang_incomplete;
    gang.stands_until = quiet_until;
  } else if (std::ranges::any_of(gang.members, &Pod::waits) && !gang.gate.is_open()) {
    std::optional<Refusal> shared;
    for (Pod* pod : gang.members) {
      if (!pod->waits()) continue;
      Refusal refusal{Reason::invalid, pod->spec.invalid};
      if (pod->spec.invalid.empty() && pod->pause) refusal = pod->pause->why;
      if (refusal.detail.empty()) {
        refusal = shared ? *shared : shared.emplace(explain(gang, status, recent_stamp(now)));
      }
      if (pod->reporter.update(refusal, now)) {
        notify(*pod, name_of(refusal.reason), std::move(refusal.detail),
               Event::Tells::why_it_waits);
      }
      retell_at = std::min(retell_at, pod->reporter.review_at());
      gang.stands_until = std::min(gang.stands_until, pod->reporter.due_at());
    }
    gang.reason.reset();
  }
  return retell_at;
}

}  // namespace weft
