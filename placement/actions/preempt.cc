#include "placement/actions/preempt.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "placement/actions/eviction_causes.h"
#include "placement/actions/rolling_update.h"
#include "placement/search/shapes.h"
#include "placement/state/quota_view.h"

namespace weft {
namespace {

// How long kube-scheduler is given to say that a pod could not start even with free capacity.
constexpr Duration kVerdictWait = 1s;
// How long a victim may take to leave, beyond its grace period.
constexpr Duration kTerminationSlack = 1min;
constexpr Duration kStall = 10s;

constexpr Backoff::Policy kAfterAbandoning{1s, 5min};
constexpr Backoff::Policy kAfterEvictingInVain{10s, 5min};
// A gang that is not to blame tries again at once. This many failures in a row have a cause that
// other victims will not cure, such as a webhook that refuses every eviction.
constexpr int kBlamelessRetries = 4;

}  // namespace

std::optional<Search> Preempt::find_grounds(const Gang& gang, const Amounts& demand, Time now) {
  const std::vector<QuotaScope> scopes = selector_.list_scopes(gang, demand, now);
  return scopes.empty() ? std::nullopt : std::optional(PreemptionSearch::kind_for(scopes));
}

ActionResult Preempt::run(Attempt& attempt, Cycle& cycle) {
  if (progress_.contains(&attempt.gang)) {
    review(attempt.gang, cycle.now);
    return ActionResult::done;
  }
  Gang& gang = attempt.gang;
  if (!attempt.unmet || gang.domain_wait) return ActionResult::try_next_action;
  std::optional<VictimSelection> selection = select(attempt, cycle.now);
  if (!selection) return ActionResult::try_next_action;
  if (selection->new_places.empty() &&
      !utilization_.confirm_victims(selection->victims, cycle.now)) {
    gang.retry_at = std::min(gang.retry_at, cycle.now + kActionPeriod);
    gang.preemption_blocker = {
        Reason::no_room, "Not preempting yet: the idle pods in its way are being measured again."};
    return ActionResult::try_next_action;
  }
  start(gang, *attempt.unmet->status.available().front(), *std::move(selection), cycle.now);
  return ActionResult::done;
}

std::optional<VictimSelection> Preempt::select(Attempt& attempt, Time now) {
  Gang& gang = attempt.gang;
  const Attempt::Unmet& unmet = *attempt.unmet;
  const std::vector<QuotaScope> scopes = selector_.list_scopes(gang, demand_of(unmet.ask), now);
  std::vector<Pod*> old_replicas = list_replaceable(state_, gang, now);
  if (scopes.empty() || attempt.moves) {
    gang.preemption_blocker.reset();
    gang.awaits_verdict = false;
    if (old_replicas.empty() && !attempt.moves) return std::nullopt;
  }
  if (must_wait(gang, *unmet.status.available().front(), now)) return std::nullopt;

  std::optional<VictimSelection> selection = std::move(attempt.moves);
  if (!selection && !scopes.empty()) selection = search_.run(gang, unmet, scopes, now);
  if (!selection && !old_replicas.empty()) {
    selection = selector_.select_replica(gang, unmet.ask, std::move(old_replicas), now);
  }
  return selection;
}

void Preempt::start(Gang& gang, Pod& lead, VictimSelection selection, Time now) {
  PreemptionRecord record{.is_move = !selection.new_places.empty()};
  if (!record.is_move) {
    // An idle victim may yet be spared, so no busy one is evicted before it.
    const auto is_idle = [](const Pod* victim) { return victim->idle.is_first_victim(); };
    std::ranges::stable_partition(selection.victims, is_idle);
    record.idle_victims = std::ranges::count_if(selection.victims, is_idle);
  }
  for (const Pod* victim : selection.victims) record.victims.push_back(victim->uid());
  for (const Allocation& each : selection.allocations) {
    const Node& node = state_.cluster()[each.node];
    record.parts_by_node[node.spec.name] += node.parts_of(each.resources);
  }
  begin(gang, lead, std::move(selection.allocations), now);
  reservations_.update(gang, [&](Reservation& own) {
    own.respected = gang.respected;
    for (const Reservation* head : reservations_.list_heads(gang.respected)) {
      if (!head->keeps_capacity()) continue;
      std::ranges::copy(head->allocations, std::back_inserter(own.reserved_for_heads));
    }
  });
  for (Gang* ended : selection.ended_gangs) {
    reservations_.release(*ended, Reservation::Kind::member);
    queue_.mark_changed(ended);
  }
  progress_.at(&gang).is_move = record.is_move;
  for (std::size_t i = 0; i < selection.new_places.size(); ++i) {
    queue_.mark_changed(moves_.begin(*selection.victims[i], selection.new_places[i], now));
  }
  if (!record.is_move) note_reclaim(gang, selection.victims);
  for (Pod* victim : selection.victims) mark_victim(*victim, gang, now);
  lead.writer.record(std::move(record));
  reconciler_.reconcile(lead, now);
}

bool Preempt::must_wait(Gang& gang, const Pod& lead, Time now) const {
  gang.awaits_verdict = lead.spec.parked == Parked::no && !lead.spec.awaits_admission &&
                        now < lead.seen_at + kVerdictWait;
  if (gang.awaits_verdict) {
    gang.retry_at = std::min(gang.retry_at, lead.seen_at + kVerdictWait);
    return true;
  }
  const std::optional<Time> until = evicting_until(now);
  if (until) gang.retry_at = std::min(gang.retry_at, *until);
  return until.has_value();
}

std::optional<Time> Preempt::evicting_until(Time now) const {
  std::optional<Time> until;
  for (const Gang* gang : evicting_) {
    const Time stalls_at = progress_.at(gang).stalls_at;
    if (now < stalls_at) until = std::min(until.value_or(kNever), stalls_at);
  }
  return until;
}

void Preempt::begin(Gang& gang, const Pod& lead, std::vector<Allocation> allocations, Time now) {
  Time free_at = now;
  NodeBits nodes;
  for (const Allocation& allocation : allocations) {
    nodes.set(allocation.node, true);
    for (const Pod* pod : state_.accounting().pods_on_node(allocation.node)) {
      if (pod->is_leaving(now)) free_at = std::max(free_at, pod->ends_by(now));
    }
  }
  reservations_.add({.kind = Reservation::Kind::preemption,
                     .owner = &gang,
                     .allocations = std::move(allocations),
                     .from = now,
                     .until = free_at + kTerminationSlack,
                     .lead = lead.uid()});
  const QueueTree& tree = state_.accounting().tree();
  reservations_.mark_heads_stale([&](const Reservation& head) {
    const auto is_taken = [&](const Allocation& each) { return nodes.contains(each.node); };
    return std::ranges::any_of(head.allocations, is_taken) ||
           tree.contains(tree[gang.queue].path.back(), head.owner->queue);
  });
  progress_[&gang] = {.stalls_at = now + kStall, .generation = gang.generation};
}

void Preempt::mark_victim(Pod& victim, Gang& gang, Time now) {
  const Pod& lead = *state_.find_pod(reservation_of(gang).lead);
  Progress& progress = progress_.at(&gang);
  const Allocation* place = progress.is_move ? moves_.find_place(victim.uid()) : nullptr;
  EvictionCause cause = place != nullptr
                            ? describe_move(gang, lead, state_.cluster()[place->node].spec.name)
                            : describe_preemption(victim, gang, lead, state_.accounting().tree());
  cause.preemptor = name_workload(lead.spec, gang.queue_name);
  evictor_.evict(victim, std::move(cause), Evictor::Persistence::none, now);
  progress.victims.push_back(victim.uid());
  evicting_.insert(&gang);
  ++progress.victims_in_all;
  if (const Time end = victim.ends_by(now); end != kNever) {
    reservations_.extend(gang, end + kTerminationSlack);
  }
}

void Preempt::resume(const GangsInOrder& gangs, Time now) {
  for (const auto& [sort_key, gang] : gangs) {
    const auto lead = std::ranges::find_if(
        gang->members, [](const Pod* pod) { return pod->waits() && pod->spec.preemption_record; });
    if (lead != gang->members.end()) resume_from(**lead, now);
  }
  // The records do not say which GPUs are whose, so that is planned before any gang's attempt.
  for (const Reservation& preemption : reservations_.all(Reservation::Kind::preemption)) {
    Gang& gang = *preemption.owner;
    const QuotaView quota(reservations_, gang);
    const std::optional<GangAsk> ask = GangStatus::refresh(gang, reservations_).ask_for_next();
    if (!ask || confirm_fit(gang, *ask, now) || is_moving_pods(gang)) continue;
    release_ended_gangs(gang);
    confirm_fit(gang, *ask, now);
  }
}

// A preemption releases the member reservations of the gangs that it evicts whole. If the saved
// state is older than the preemption, a restart restores them, so they are released again here.
void Preempt::release_ended_gangs(const Gang& preemptor) {
  const auto is_in_the_way = [&](const Reservation& member) {
    return reservation_of(preemptor).is_on(member.allocations.front().node);
  };
  for (const auto& [sort_key, gang] : reservations_.owners(Reservation::Kind::member)) {
    if (gang->non_preemptible || std::ranges::any_of(gang->members, &Pod::runs)) continue;
    const bool was_taken =
        gang->queue == preemptor.queue
            ? gang->priority() < preemptor.priority()
            : std::ranges::any_of(reservations_.of(*gang, Reservation::Kind::member),
                                  is_in_the_way);
    if (was_taken) reservations_.release(*gang, Reservation::Kind::member);
  }
}

void Preempt::resume_from(Pod& lead, Time now) {
  const PreemptionRecord& record = *lead.spec.preemption_record;
  Gang& gang = *lead.gang;
  std::vector<Allocation> allocations;
  for (const auto& [name, parts] : record.parts_by_node) {
    const auto node = state_.cluster().find(name);
    // A fraction of a GPU is rounded down until `confirm_fit` places it. If it were rounded up, two
    // preemptors that share one GPU could each find the quota used up by the other.
    if (node) allocations.push_back({*node, {.gpus = parts / kWholeGpu}});
  }
  begin(gang, lead, std::move(allocations), now);
  Progress& progress = progress_.at(&gang);
  progress.is_approximate = progress.may_have_evicted = true;
  progress.is_move = record.is_move;
  for (std::int64_t index = 0; const std::string& uid : record.victims) {
    const bool was_idle = index++ < record.idle_victims;
    Pod* victim = state_.find_pod(uid);
    const bool exists = victim != nullptr && victim->phase == Phase::bound && victim->spec.ours;
    // The last run may have ended before it saved the place for a pod's replacement, and a pod that
    // was idle may be in use by now.
    if (exists && (was_idle || (record.is_move && moves_.find_place(uid) == nullptr))) {
      progress.has_evicted |= victim->spec.terminating;
      continue;
    }
    if (exists && !victim->is_victim()) {
      mark_victim(*victim, gang, now);
    } else if (exists) {
      progress.victims.push_back(uid);  // An older record names it too, and may not need it.
      evicting_.insert(&gang);
    }
    progress.has_evicted |= !exists || victim->spec.terminating;
  }
  lead.writer.record(record);
}

void Preempt::review(Gang& gang, Time now) {
  reservations_.invalidate_withheld();
  Progress& progress = progress_.at(&gang);
  progress.is_cleared_to_evict = false;
  Pod* lead = state_.find_pod(reservation_of(gang).lead);
  const bool is_bound = progress.has_bound || (lead != nullptr && lead->phase >= Phase::bound);
  if (is_bound && !gang.gate.is_open()) {
    gang.preemption_backoff.succeed();
    gang.blameless_failures = 0;
    gang.cleared_in_vain.clear();
    end(gang, now);
    return;
  }
  if (review_use(gang, now)) return;

  const GangStatus status = GangStatus::refresh(gang, reservations_);
  // A member whose last Binding is in doubt is not counted in the status, and yet is not missing.
  const bool is_in_doubt = std::ranges::count(gang.members, Phase::binding, &Pod::phase) > 0;
  if (lead == nullptr || lead->gang != &gang || must_spare_next_victim(progress, now) ||
      (!is_in_doubt && status.find_obstacle(admission_.planner()))) {
    abandon(gang, Fault::not_its_own, now);
    return;
  }
  // There is no ask while members are backing off, or while their last Bindings are in doubt.
  const std::optional<GangAsk> ask = status.ask_for_next();
  const bool fits = have_new_places(progress) && (!ask || confirm_fit(gang, *ask, now));
  const bool may_evict = ask && lead->writer.has_stored_record();
  progress.is_cleared_to_evict = fits && may_evict;
  if (progress.is_cleared_to_evict) evict_next(gang, now);
  const bool is_evicting = may_evict && !progress.victims.empty();
  if (now >= reservation_of(gang).until) await_eviction_retries(gang, now);
  const Time until = reservation_of(gang).until;
  if (fits && (now < until || is_evicting || is_in_doubt)) {
    progress.probes = {};
    if (now < until) gang.retry_at = std::min(gang.retry_at, until);
  } else if (!progress.may_have_evicted || (!fits && has_lost_a_node(gang)) ||
             is_failure_certain(gang, *lead, now)) {
    abandon(gang, fits ? Fault::its_own : Fault::not_its_own, now);
  }
}

// Whether the next victim was chosen as idle, and may no longer be.
bool Preempt::must_spare_next_victim(const Progress& progress, Time now) {
  for (const std::string& uid : progress.victims) {
    Pod* victim = state_.find_pod(uid);
    if (is_still_to_evict(victim)) return utilization_.must_be_spared(*victim, now);
  }
  return false;
}

// Whether each pod that has yet to be moved still has a place for its replacement.
bool Preempt::have_new_places(const Progress& progress) const {
  return !progress.is_move || std::ranges::all_of(progress.victims, [this](const std::string& uid) {
    return !is_still_to_evict(state_.find_pod(uid)) || moves_.find_place(uid) != nullptr;
  });
}

// Extends the reservation past the next try of each eviction that has yet to succeed, as after an
// outage of the API server. The gang may need those pods gone even if they are not its victims.
void Preempt::await_eviction_retries(const Gang& gang, Time now) {
  for (const auto& [arrival, pod] : state_.accounting().departing()) {
    if (!pod->writer.is_evicting() || !is_still_to_evict(pod) || !pod->is_leaving(now)) continue;
    const Time next_try = pod->writer.retry_at() == kNever ? now : pod->writer.retry_at();
    reservations_.extend(gang, next_try + pod->spec.grace + kTerminationSlack);
  }
}

// Returns whether members hold capacity. The reservation then moves to it and needs no victims.
bool Preempt::review_use(Gang& gang, Time now) {
  std::vector<Allocation> held;
  for (const Pod* pod : gang.members) {
    if (pod->holds() || pod->is_being_bound()) held.push_back(*pod->allocation);
  }
  const bool is_in_use = !held.empty();
  reservations_.update(gang, [&](Reservation& reservation) {
    if (is_in_use && !reservation.is_in_use) {
      reservation.allocations = std::move(held);
      reservation.until = std::min(reservation.until, now + kHold);
    }
    reservation.is_in_use = is_in_use;
  });
  if (is_in_use) cancel_victims(gang, now);
  return is_in_use;
}

// Returns whether the gang will fit its reservation, which is planned again on its nodes if need
// be.
bool Preempt::confirm_fit(Gang& gang, GangAsk ask, Time now) {
  const std::vector<Allocation>& reserved = reservation_of(gang).allocations;
  const Cluster& cluster = state_.cluster();
  Progress& progress = progress_.at(&gang);
  const auto fits_as_planned = [&] {
    NodeBits nodes;
    for (const Allocation& each : reserved) nodes.set(each.node, true);
    Statement statement = selector_.view_after_departures(
        gang, gang.respected, now, is_local(ask, cluster) ? NodeFilter(nodes) : std::nullopt);
    for (std::size_t i = 0; i < reserved.size(); ++i) {
      if (!can_allocate(cluster[reserved[i].node], *ask.members[i].request, reserved[i])) {
        return false;
      }
      statement.allocate(reserved[i]);
    }
    return !admission_.find_breach(reserved, gang.scope()) &&
           meets_pod_rules(state_.cluster(), ask, reserved);
  };
  if (!progress.is_approximate && reserved.size() == ask.members.size() && fits_as_planned()) {
    return true;
  }

  const Statement view = selector_.view_after_departures(gang, gang.respected, now);
  ask.allowance.assign(cluster.nodes().size(), 0);
  for (const Allocation& each : reserved) {
    ask.allowance[static_cast<std::size_t>(each.node)] = kMaxAmount;
  }
  // kube-scheduler may have rejected a node only because it had not yet seen a victim leave.
  for (Ask& member : ask.members) member.rejected = {};
  auto replanned = admission_.place(std::move(ask), gang.scope());
  if (!replanned) return false;
  reservations_.update(gang, [&](Reservation& each) { each.allocations = *std::move(replanned); });
  progress.is_approximate = false;
  return true;
}

void Preempt::evict_next(Gang& gang, Time now) {
  Progress& progress = progress_.at(&gang);
  if (progress.victims.empty()) return;
  for (; !progress.victims.empty(); progress.victims.pop_front()) {
    Pod* victim = state_.find_pod(progress.victims.front());
    if (!is_still_to_evict(victim)) continue;
    if (victim->writer.is_evicting()) return;
    if (!victim->is_victim()) mark_victim(*victim, gang, now);
    reservations_.extend(gang, now + victim->spec.grace + kTerminationSlack);
    progress.stalls_at = now + kStall;
    progress.probes = {};
    progress.may_have_evicted = true;
    evictor_.send(*victim, Evictor::Persistence::until_refused, now);
    return;
  }
  evicting_.erase(&gang);
  state_.cluster().note_gain();  // The next preemption may begin.
}

// Victims that seem late may have left long ago, unseen, because the watch can lag and the API
// server or weft itself can stall. So a preemption that may have evicted pods is given up only
// after two probes, some seconds apart, have each shown that the watch is up to date.
bool Preempt::is_failure_certain(Gang& gang, Pod& lead, Time now) {
  WatchProbes& probes = progress_.at(&gang).probes;
  if (now >= probes.sent_at + kStall) {
    probes = {.sent_at = now, .was_previous_seen = probes.is_seen};
    lead.writer.send_watch_probe();
    reconciler_.reconcile(lead, now);
  }
  probes.is_seen = lead.writer.has_seen_watch_probe();
  gang.retry_at = std::min(gang.retry_at, probes.sent_at + kStall);
  return probes.is_seen && probes.was_previous_seen;
}

Gang* Preempt::find_preemptor(const std::string& key) {
  Gang* gang = state_.find_gang(key);
  return progress_.contains(gang) ? gang : nullptr;
}

// A large gang is not reviewed between each two of its evictions, unless it has changed.
void Preempt::note_eviction(const std::string& for_gang, Time now) {
  Gang* gang = find_preemptor(for_gang);
  if (gang == nullptr) return;
  Progress& progress = progress_.at(gang);
  progress.has_evicted = progress.may_have_evicted = true;
  const bool goes_on =
      progress.is_cleared_to_evict && !progress.is_move && !must_spare_next_victim(progress, now) &&
      progress.generation == gang->generation && SchedulingQueue::is_resting(*gang, now) &&
      !queue_.changed().contains(gang->sort_key);
  if (goes_on) evict_next(*gang, now);
  goes_on ? queue_.mark_changed_soon(gang, now) : queue_.mark_changed(gang);
}

void Preempt::note_refusal(const std::string& for_gang, const Pod& victim, const std::string& error,
                           Time now) {
  Gang* gang = find_preemptor(for_gang);
  if (gang == nullptr) return;
  const bool is_by_pdb = error.find("isruption") != std::string::npos;
  const bool is_same_namespace =
      !gang->members.empty() && gang->members.front()->spec.ref.ns == victim.spec.ref.ns;
  gang->preemption_blocker = {
      is_by_pdb ? Reason::disruption_budget : Reason::no_room,
      is_same_namespace
          ? fmt::format("The eviction of {} was refused: {}", victim.spec.ref.path(), error)
          : "The eviction of a pod of another namespace was refused."};
  evictor_.cancel_all(take_victims(*gang), now);
  abandon(*gang, Fault::not_its_own, now);
}

void Preempt::note_bound_member(const Gang& gang) {
  if (const auto entry = progress_.find(&gang); entry != progress_.end()) {
    entry->second.has_bound = true;
  }
}

// A preemption that has already evicted some victims goes on, unless evictions are now off.
void Preempt::reconfigure(Time now) {
  const bool may_evict = state_.settings().evictions;
  for (const auto& [sort_key, gang] : reservations_.owners(Reservation::Kind::preemption)) {
    const Progress& progress = progress_.at(gang);
    if (progress.victims.empty() || (may_evict && progress.has_evicted)) continue;
    if (!may_evict) evictor_.cancel_all(take_victims(*gang), now);
    end(*gang, now);
  }
}

// Takes the victims that are still to be evicted away from the preemption.
std::vector<Pod*> Preempt::take_victims(Gang& gang) {
  const std::deque<std::string> uids = std::exchange(progress_.at(&gang).victims, {});
  evicting_.erase(&gang);
  if (!uids.empty()) state_.cluster().note_gain();  // The next preemption may begin.
  std::vector<Pod*> victims;
  for (const std::string& uid : uids) {
    if (Pod* victim = state_.find_pod(uid)) victims.push_back(victim);
  }
  return victims;
}

void Preempt::cancel_victims(Gang& gang, Time now) {
  evictor_.cancel_rest(take_victims(gang), reservation_of(gang).lead,
                       progress_.at(&gang).has_evicted, now);
}

// A node that is gone or takes no more pods is proof of failure, however late the watch is.
bool Preempt::has_lost_a_node(const Gang& gang) const {
  return std::ranges::any_of(reservation_of(gang).allocations, [this](const Allocation& each) {
    return !state_.cluster()[each.node].takes_pods();
  });
}

void Preempt::abandon(Gang& gang, Fault fault, Time now) {
  const Progress& progress = progress_.at(&gang);
  const bool is_to_blame = fault == Fault::its_own && progress.generation == gang.generation;
  if (is_to_blame && progress.has_evicted) {
    for (const Allocation& each : reservation_of(gang).allocations) {
      gang.cleared_in_vain.insert(each.node);
    }
    gang.preemption_backoff.fail(kAfterEvictingInVain, now);
    gang.preemption_blocker = {
        Reason::no_room,
        fmt::format(
            "Not preempting again until {}: pods were evicted for it, and it still did not start.",
            format_seconds(gang.preemption_backoff.until()))};
  } else if (is_to_blame || ++gang.blameless_failures > kBlamelessRetries) {
    gang.preemption_backoff.fail(kAfterAbandoning, now);
  }
  end(gang, now);
}

void Preempt::end(Gang& gang, Time now) {
  const std::string lead = reservation_of(gang).lead;
  cancel_victims(gang, now);
  progress_.erase(&gang);
  reservations_.release(gang, Reservation::Kind::preemption);
  evictor_.remove_record_if_unused(lead, now);
  queue_.mark_changed(&gang);
}

}  // namespace weft
