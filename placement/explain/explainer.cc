#include "placement/explain/explainer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/explain/gang_reasons.h"
#include "placement/explain/quota_reasons.h"
#include "placement/explain/window_reasons.h"
#include "placement/state/surge_allowance.h"

namespace weft {
namespace {

// The pods of a gang are created in a burst, during which it is not worth saying that some are
// missing.
constexpr Duration kBurst = 300ms;

Time quiet_until(const Gang& gang, const GangStatus& status) {
  const bool is_incomplete =
      status.not_ready_reason() && status.not_ready_reason()->reason == Reason::gang_incomplete;
  return std::max(gang.owner_expected_until(), is_incomplete ? gang.last_joined + kBurst : Time());
}

// For a gang with too few members that can be placed now.
Refusal explain_unavailable_members(const Gang& gang, const GangStatus& status) {
  const auto paused =
      std::ranges::find_if(gang.members, [](const Pod* pod) { return pod->waits() && pod->pause; });
  const auto is_starting = [](const Pod* pod) {
    return pod->holds() || pod->phase == Phase::binding;
  };
  if (paused == gang.members.end() && status.roles() != nullptr &&
      std::ranges::none_of(gang.members, is_starting)) {
    return {Reason::gang_incomplete,
            fmt::format("Its role in gang {} has too few members that can start.",
                        printable(gang.name))};
  }
  if (paused == gang.members.end()) {
    return {Reason::gang_incomplete,
            fmt::format("Waits until the members of gang {} that come before it are bound.",
                        printable(gang.name))};
  }
  const Refusal& why = (*paused)->pause->why;
  return {why.reason, fmt::format("Gang {} waits for its member {}: {}", printable(gang.name),
                                  (*paused)->spec.ref.name, why.detail)};
}

}  // namespace

Time Explainer::report(Gang& gang, const GangStatus& status, Time now) {
  gang.reported_at = now;
  gang.stands_until = kNever;
  if (const Time until = quiet_until(gang, status); now < until) {
    gang.unreported_reason = Reason::gang_incomplete;
    gang.stands_until = until;
    return kNever;
  }
  if (!gang.has_waiting_members() || gang.gate.is_open()) return kNever;

  std::optional<Refusal> shared;
  const auto reason_of = [&](const Pod& pod) {
    if (!pod.spec.invalid.empty()) return Refusal{Reason::invalid, pod.spec.invalid};
    if (pod.pause) return pod.pause->why;
    if (!shared) {
      expire_cache(now);
      const SurgeAllowance surge(state_, admission_.accounts(), gang);
      shared = answer({gang, status, gang.respected, /*may_use_cache=*/true});
    }
    return *shared;
  };
  Time review_at = kNever;
  for (Pod* pod : gang.members) {
    if (!pod->waits()) continue;
    Refusal refusal = reason_of(*pod);
    if (pod->reporter.update(refusal, now)) {
      outbox_.notify(pod->spec, name_of(refusal.reason), std::move(refusal.detail),
                     Event::Tells::why_it_waits);
    }
    review_at = std::min(review_at, pod->reporter.review_at());
    gang.stands_until = std::min(gang.stands_until, pod->reporter.due_at());
  }
  gang.unreported_reason.reset();
  return review_at;
}

Refusal Explainer::explain(const Gang& gang, const GangStatus& status, const HeadSet& respected) {
  return answer({gang, status, respected});
}

Refusal Explainer::answer(const Question& question) {
  const Gang& gang = question.gang;
  if (auto obstacle = question.status.find_obstacle(admission_.planner())) {
    return *std::move(obstacle);
  }
  const std::optional<GangAsk> ask = question.status.ask_for_next();
  if (!ask) return explain_unavailable_members(gang, question.status);
  const Reservation* preemption = reservations_.find(gang, Reservation::Kind::preemption);
  if (preemption != nullptr && !preemption->is_in_use) return explain_preemption(*preemption);

  if (const auto& wait = gang.domain_wait) {
    return {Reason::topology,
            fmt::format("Gang {} fits now, but waits until {} for a place in {}. With "
                        "weft.scheduler/topology-wait: 0 it would start at once.",
                        printable(gang.name), format_seconds(wait->until), wait->goal)};
  }
  Refusal refusal = explain_lack(question, *ask);
  // The surge of an update is within the guarantee, which is of no use to it at the limit.
  const bool is_surge_at_limit = gang.is_in_rolling_update &&
                                 refusal.reason == Reason::over_quota && !gang.is_blocked_by_pdb();
  if (gang.preemption_blocker && refusal.reason != Reason::never_fits && !is_surge_at_limit) {
    if (gang.is_blocked_by_pdb()) refusal.reason = Reason::disruption_budget;
    refusal.detail += ' ' + gang.preemption_blocker->detail;
  } else if (refusal.reason == Reason::no_room) {
    refusal.detail += describe_used_guarantee(gang, state_);
  }
  if (refusal.reason == Reason::topology && state_.settings().autoscaler.is_expected()) {
    refusal.detail +=
        " An autoscaler does not know this rule, and adds nodes for it only through a "
        "ProvisioningRequest or a CapacityBuffer that names a domain.";
  }
  if (const Pod& member = gang.largest_member(); member.has_delegated_claim()) {
    refusal.detail += fmt::format(
        " weft evicts and reserves nothing for it, since it leaves a "
        "ResourceClaim to kube-scheduler: {}.",
        member.spec.request.claims->delegation());
  }
  const auto is_reconfiguring = [](const Node& node) { return node.sharing.is_reconfiguring; };
  if (refusal.reason == Reason::never_fits && mig_.has_requests() &&
      std::ranges::any_of(state_.cluster().nodes(), is_reconfiguring)) {
    refusal.detail += " A MIG reconfiguration is under way, which may change that.";
  }
  if (const Reservation* head = reservations_.find(gang, Reservation::Kind::queue_head)) {
    refusal.detail += describe_own_reservation(*head, state_.settings());
  }
  return refusal;
}

Refusal Explainer::explain_preemption(const Reservation& preemption) const {
  std::set<NodeId> nodes;
  for (const Allocation& allocation : preemption.allocations) nodes.insert(allocation.node);
  const auto victims = static_cast<std::int64_t>(preempt_.count_victims(*preemption.owner));
  const std::string cause = preempt_.is_moving_pods(*preemption.owner)
                                ? "; weft moves " + count_of(victims, "pod") + " for it"
                                : "; it has " + count_of(victims, "victim");
  return {
      Reason::preempting,
      fmt::format("Capacity on {}{} is reserved for it, and it waits for pods to leave{}.",
                  state_.cluster()[*nodes.begin()].spec.name,
                  nodes.size() > 1 ? " and " + count_of(std::ssize(nodes) - 1, "other node") : "",
                  victims == 0 ? "" : cause)};
}

Refusal Explainer::explain_lack(const Question& question, const GangAsk& ask) {
  const Gang& gang = question.gang;
  const Statement view = reservations_.view_for(gang);
  const WindowReservations& windows = reservations_.windows();
  const WindowSet binding = windows.empty()
                                ? WindowSet()
                                : windows.list_binding(gang, state_.accounting().now(),
                                                       question.status.longest_stay(state_));
  if (auto closed = explain_closed(gang, ask, binding)) return *std::move(closed);
  if (auto reserved = explain_reserved(question, ask)) return *std::move(reserved);
  // This spares a survey of the free nodes for each gang of a backlog that is over quota.
  const bool is_over_quota = !admission_.is_within_limits(demand_of(ask), gang.scope());
  Refusal refusal = is_over_quota && could_fit_if_empty(admission_, ask)
                        ? Refusal{Reason::over_quota}
                        : explain_nodes(ask, question.may_use_cache);
  if (refusal.reason == Reason::never_fits) return refusal;
  if (auto breach = admission_.explain(ask, gang.scope())) return *std::move(breach);
  if (auto breach = admission_.explain_models(ask, gang.scope(), gang.gpu_kinds)) {
    return *std::move(breach);
  }
  refusal.detail += mention_windows(ask, windows.list(binding), state_.cluster());
  if (refusal.reason != Reason::no_room) return refusal;
  if (const auto gpus = count_gpus_set_aside(question, *ask.members.front().request); gpus > 0) {
    refusal.detail += fmt::format(
        " Not counted as free: {} set aside for pods that are starting or being replaced.",
        count_of(gpus, "GPU"));
  }
  return refusal;
}

Refusal Explainer::explain_nodes(const GangAsk& ask, bool may_use_cache) {
  const Cluster& cluster = state_.cluster();
  const Ask& first = ask.members.front();
  const auto survey = [&] { return explain_placement(admission_.planner(), ask); };
  if (!may_use_cache || !ask.name.empty() || !first.rejected.empty()) return survey();
  const bool has_rules = !first.profile->rules.empty() || cluster.pods().repels(*first.profile);
  constexpr std::size_t kNodesSurveyedAgain = 64;
  if (!has_rules &&
      admission_.planner().nodes().of(*first.request).with_gpus.size() <= kNodesSurveyedAgain &&
      could_fit_if_empty(admission_, ask)) {
    return survey();
  }
  const auto [entry, is_new] =
      cache_.try_emplace({*first.request, has_rules ? *first.profile : PodProfile()});
  if (is_new || entry->second.stamp < cluster.last_topology_change()) {
    entry->second = {survey(), cluster.stamp()};
  }
  return entry->second.refusal;
}

// In a large cluster, identical pods share a survey of many nodes for as long as they would share a
// failed search. SchedulingQueue::review allows
// for that.
void Explainer::expire_cache(Time now) {
  const Stamp stamp = state_.cluster().stamp();
  if (now < cache_expires_at_ || stamp == cache_swept_at_) return;
  cache_swept_at_ = stamp;
  std::erase_if(cache_, [&](const auto& entry) { return entry.second.stamp < stamp; });
  cache_expires_at_ = now + cache_time_for(state_.accounting().count_pods());
}

// For a gang that fits only if the windows are disregarded.
std::optional<Refusal> Explainer::explain_closed(const Gang& gang, const GangAsk& ask,
                                                 const WindowSet& windows) {
  if (windows.empty()) return std::nullopt;
  const Time now = state_.accounting().now();
  const auto place_outside = [&](const WindowSet& closed) {
    const Statement probe = reservations_.view_outside(closed, now);
    return admission_.place(ask, gang.scope());
  };
  const auto allocations = place_outside({});
  if (!allocations || place_outside(windows)) return std::nullopt;
  return describe_closed(*allocations, reservations_.windows().list(windows), state_, now);
}

// Nothing is withheld outside a round, so if the gang fits now, a reservation is what stopped it.
std::optional<Refusal> Explainer::explain_reserved(const Question& question, const GangAsk& ask) {
  auto preemptions = reservations_.all(Reservation::Kind::preemption);
  if (question.respected.empty() && preemptions.empty()) return std::nullopt;
  const Statement probe(admission_.cluster(), admission_.accounts());
  const auto allocations = admission_.place(ask, question.gang.scope());
  if (!allocations) return std::nullopt;
  std::vector<const Reservation*> others;
  for (const Reservation& each : preemptions) others.push_back(&each);
  std::ranges::reverse(others);
  std::ranges::copy(reservations_.list_heads(question.respected), std::back_inserter(others));
  std::erase_if(others, [](const Reservation* each) { return each->owner->members.empty(); });
  if (others.empty()) return std::nullopt;
  return describe_reserved(question.gang, *allocations, others, state_);
}

// The GPUs that other gangs hold or have reserved for members, on nodes that could take `request`.
// The gangs that are told their reasons after one round share the count.
std::int64_t Explainer::count_gpus_set_aside(const Question& question, const Request& request) {
  const Request sizeless = without_size(request);
  const auto gpus_in = [&](const Allocation& allocation) {
    return could_ever_hold(state_.cluster()[allocation.node], sizeless) ? allocation.resources.gpus
                                                                        : 0;
  };
  if (!question.may_use_cache) set_aside_.clear();
  const auto [entry, is_new] = set_aside_.try_emplace(sizeless);
  if (is_new) {
    for (const auto& [arrival, pod] : reconciler_.holders()) {
      entry->second += gpus_in(*pod->allocation);
    }
    for (const Reservation& member : reservations_.all(Reservation::Kind::member)) {
      entry->second += gpus_in(member.allocations.front());
    }
  }
  std::int64_t gpus = entry->second;
  for (const Pod* pod : question.gang.members) gpus -= pod->holds() ? gpus_in(*pod->allocation) : 0;
  for (const Reservation& member : reservations_.of(question.gang, Reservation::Kind::member)) {
    gpus -= gpus_in(member.allocations.front());
  }
  return gpus;
}

}  // namespace weft
