#include "placement/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "placement/actions/hints.h"
#include "placement/actions/queue_heads.h"
#include "placement/state/persistence.h"
#include "placement/state/quota_view.h"

namespace weft {

void Scheduler::advance(Time now) {
  if (!started()) return;
  state_.accounting().pass_time(now);
  apply_dra_changes(now);
  claim_reconciler_.report_delegations();
  plan(now);
  claim_reconciler_.run(now);
}

void Scheduler::plan(Time now) {
  if (state_.measure_capacity()) warnings_.check_settings();

  std::vector<Gang*> to_review;
  while (const auto target = timers_.pop_due(now)) {
    std::visit(Overloaded{[&](Pod* pod) { pod_events_.reconcile(*pod, now); },
                          [&](Gang* gang) { to_review.push_back(gang); },
                          [&](TimerQueue::PeriodicActions) { are_periodic_actions_due_ = true; }},
               *target);
  }
  recheck_changed_nodes(now);
  windows_.refresh(now);
  budgets_.refresh(now);
  if (utilization_.apply(now)) {
    timers_.set_no_later_than(TimerQueue::PeriodicActions(), now + kActionPeriod);
  }
  state_.publish_rule_changes();
  is_planning_ = is_planning_ || now >= reconciler_.inherited_until();
  if (!is_planning_) return;
  for (Gang* gang : to_review) queue_.review(*gang, now);
  if (!was_behind_) reservations_.begin_planning();

  const Steps limit = cluster().steps() + state_.settings().work_limits.steps_per_round;
  run_rounds(limit, now);
  if (std::exchange(are_periodic_actions_due_, false)) {
    run_periodic_actions(now);
    recheck_changed_nodes(now);
    run_rounds(limit, now);
  }
  was_behind_ = is_behind();
  if (!was_behind_) blocking_heads_.clear();
}

void Scheduler::catch_up(Time now) {
  queue_.end_rests();
  advance(now);
  while (is_behind()) advance(now);
}

Time Scheduler::next_deadline() const {
  if (!started()) return kNever;
  if (is_behind()) return accounting().now();
  const Time next = std::min(timers_.next(), claim_reconciler_.next_deadline());
  if (is_planning_) return next;
  return std::min(next, std::max(started_at_, reconciler_.inherited_until()));
}

void Scheduler::run_rounds(Steps limit, Time now) {
  while (queue_.has_work() && cluster().steps() < limit) run_round(limit, now);
}

void Scheduler::run_round(Steps limit, Time now) {
  for (Gang* gang : moves_.review(now)) queue_.mark_changed(gang);
  for (const auto& [sort_key, gang] : GangsInOrder(queue_.changed())) {
    reconciler_.recheck_queue(*gang, now);
    update_gpu_kinds(*gang);
    queue_.update_order(*gang, now);
    queue_.mark_changed(moves_.hand_over(*gang));
    // An earlier gang must not evict for lack of capacity that this one is about to give up.
    if (reservations_.find(*gang, Reservation::Kind::member) != nullptr) {
      incomplete_.review_reservations(*gang, GangStatus::refresh(*gang, reservations_), now);
    }
  }
  if (queue_.has_gained_capacity()) blocking_heads_.clear();
  Cycle cycle{.now = now, .blocking_heads = std::move(blocking_heads_)};
  Hints hints({state_, reservations_, planner_, usable_nodes_, queue_, preempt_, backfill_}, cycle);
  Round round(queue_, state_, reservations_, hints, limit, now);
  while (Gang* gang = round.next()) attempt(*gang, round, cycle);
  reservations_.stop_withholding();
  // Gangs are told why they wait only now, so that the numbers in the Events are final.
  explainer_.begin_reports();
  for (Gang* gang : round.end()) conclude(*gang, now);
  queue_.end_round();
  blocking_heads_ = cluster().steps() < limit ? HeadSet() : std::move(cycle.blocking_heads);
  state_.publish_rule_changes();
  timers_.set_no_later_than(TimerQueue::PeriodicActions(), now + kActionPeriod);
  if (round_observer_) round_observer_();
}

void Scheduler::update_gpu_kinds(Gang& gang) {
  gang.gpu_kinds.assign(1, 0);
  if (accounting().tree().dimensions() == kFirstModel) return;
  std::set<Dimensions> kinds;
  const Request* last = nullptr;
  for (const Pod* pod : gang.members) {
    if (!pod->waits() || pod->gpus_asked() == 0 ||
        (last != nullptr && *last == pod->spec.request)) {
      continue;
    }
    last = &pod->spec.request;
    const std::vector<Dimensions>& its = usable_nodes_.of(*last).gpu_kinds;
    kinds.insert(its.begin(), its.end());
  }
  if (last != nullptr) gang.gpu_kinds.assign(kinds.begin(), kinds.end());
}

void Scheduler::attempt(Gang& gang, Round& round, Cycle& cycle) {
  const GangStatus status = GangStatus::refresh(gang, reservations_);
  evictor_.review_partial_eviction(gang, cycle.now);
  if (state_.update_repulsion(gang)) queue_.mark_changed(&gang);
  gang.needed = status.needed();
  gang.retry_at = kNever;
  Restart::note_status(gang, status, cycle.now);
  update_gpu_kinds(gang);
  std::size_t turn = round.count_turn(gang, status);
  if (accounting().accounts().find_stop(gang.queue)) {
    turn = std::min(turn, status.count_owed_members());
  }
  Attempt attempt{gang, status, turn, round.may_displace_heads(gang)};
  const Reservation* own = reservations_.find(gang, Reservation::Kind::queue_head);
  const HeadsAhead heads = list_heads_ahead(gang, own != nullptr && own->has_precedence, cycle,
                                            state_, reservations_, Heads::related);
  const Duration stay = status.longest_stay(state_);
  gang.respected = attempt.avoided = list_delayed(heads.binding, stay, cycle.now);
  attempt.avoided.merge(list_delayed(heads.yielding, stay, cycle.now));
  const WindowReservations& windows = reservations_.windows();
  gang.windows = windows.empty() ? WindowSet()
                                 : windows.list_binding(gang, cycle.now,
                                                        status.longest_stay_with_holders(state_));
  {
    const QuotaView quota(reservations_, gang);
    for (GangAction* action : gang_actions_) {
      if (action->run(attempt, cycle) == ActionResult::done) break;
    }
  }
  // A queue head keeps its reservation only if its attempt has renewed it.
  if (!cycle.has_passed(gang)) reservations_.release(gang, Reservation::Kind::queue_head);
  if (status.roles() != nullptr) gang.needed = GangStatus(gang, reservations_).needed();
  binder_.admit_from_gate(gang, cycle.now);
  round.finish_attempt(gang, status, turn > 0 && attempt.turn == 0 && gang.has_waiting_members());
}

void Scheduler::conclude(Gang& gang, Time now) {
  const GangStatus status = GangStatus::refresh(gang, reservations_);
  if (gang.members.empty() && !status.has_reservation(Reservation::Kind::member)) {
    queue_.remove(gang);
    evictor_.review_partial_eviction(gang, now);
    state_.erase_gang(gang);
    return;
  }
  const Time review_at = explainer_.report(gang, status, now);
  reports_.note_reasons(gang, now);
  for (const Pod* pod : gang.members) reconciler_.note_new_verdict(*pod);
  queue_.refile(gang, status, review_at, now);
}

void Scheduler::run_periodic_actions(Time now) {
  Time next = kNever;
  for (PeriodicAction* action : periodic_actions_) next = std::min(next, action->tick(now));
  timers_.set(TimerQueue::PeriodicActions(), next);
}

void Scheduler::recheck_changed_nodes(Time now) {
  const std::set<NodeId> nodes = state_.take_changed_nodes();
  if (nodes.empty()) return;
  queue_.note_cluster_change(now);
  reconciler_.recheck_holds(nodes, now);
  const auto has_changed = [&](const Allocation& each) { return nodes.contains(each.node); };
  const auto is_affected = [&](const Reservation& reservation) {
    return std::ranges::any_of(reservation.allocations, has_changed);
  };
  reservations_.mark_heads_stale(is_affected);
  for (const auto kind : {Reservation::Kind::preemption, Reservation::Kind::queue_head}) {
    for (const Reservation& reservation : reservations_.all(kind)) {
      if (is_affected(reservation)) queue_.mark_changed(reservation.owner);
    }
  }
}

std::vector<VerdictChange> Scheduler::take_verdict_changes() {
  std::vector<VerdictChange> changes;
  for (const std::string& uid : reconciler_.take_new_verdicts()) {
    VerdictChange& change = changes.emplace_back(VerdictChange{uid});
    const Pod* pod = state_.find_pod(uid);
    if (pod != nullptr && pod->phase < Phase::bound) change.verdict = binder_.verdict_for(*pod);
  }
  return changes;
}

void Scheduler::note_filter(const FilterCall& call, const Verdict& answer, Time now) {
  Pod* pod = started() ? state_.find_pod(call.uid) : nullptr;
  if (pod == nullptr) return;
  binder_.note_offer(*pod, call, now);
  if (pod->offered) advance(now);
  binder_.note_answer(*pod, call, answer, now);
}

std::optional<Verdict> Scheduler::filter(const FilterCall& call, Time now) {
  if (!started()) return Verdict{.refusal = kStillListing};
  const Pod* pod = state_.find_pod(call.uid);
  if (pod == nullptr) return std::nullopt;
  Verdict answer = binder_.verdict_for(*pod).for_offer(call.offered);
  note_filter(call, answer, now);
  return answer;
}

void Scheduler::bind(Ticket ticket, const std::string& uid, const std::string& node, Time now) {
  // Every hold at the gate is checked against the newest state first.
  if (started()) apply_dra_changes(now);
  recheck_changed_nodes(now);
  const Pod* pod = state_.find_pod(uid);
  if (Gang* gang = pod == nullptr ? nullptr : pod->gang;
      gang != nullptr && queue_.is_changed(*gang)) {
    if (gang->needed > 0 && !gang->gate.is_open()) queue_.mark_changed(gang);
    advance(now);
  }
  binder_.bind(ticket, uid, node, now);
}

void Scheduler::upsert_pod(PodSpec spec, Time now) {
  state_.accounting().pass_time(now);
  pod_events_.upsert(std::move(spec), now);
}

void Scheduler::remove_pod(const std::string& uid, Time now) {
  state_.accounting().pass_time(now);
  pod_events_.remove(uid, now);
}

void Scheduler::finish_write(WriteResult result, Time now) {
  state_.accounting().pass_time(now);
  pod_events_.finish_write(std::move(result), now);
}

void Scheduler::upsert_node(NodeSpec spec) {
  autoscaler_.observe(spec);
  utilization_.observe(spec.name, std::exchange(spec.utilization, {}));
  const std::optional<NodeId> id = cluster().find(spec.name);
  const bool is_known = id && cluster()[*id].exists;
  spec.inventory = is_known ? cluster()[*id].spec.inventory : claims_.list_devices_on(spec.name);
  update_node(std::move(spec));
}

// Changes to DRA objects are applied together, so that a pool that changes slice by slice is read
// as seldom as possible.
void Scheduler::apply_dra_changes(Time now) {
  for (const std::string& name : claims_.catalog().take_changed_nodes()) {
    const std::optional<NodeId> id = cluster().find(name);
    if (!id || !cluster()[*id].exists) continue;
    NodeSpec spec = cluster()[*id].spec;
    spec.inventory = claims_.list_devices_on(name);
    update_node(std::move(spec));
  }
  if (claims_.catalog().take_change_of_kinds()) claim_resolver_.forget_devices();
  for (PodSpec& pod : claims_.take_stale_users()) pod_events_.upsert(std::move(pod), now);
  claims_.update_allocations();
}

void Scheduler::update_node(NodeSpec spec) {
  if (spec.inventory && spec.gpu_capacity == 0) {
    spec.vendor = find_vendor(*spec.inventory).value_or(spec.vendor);
  }
  const std::optional<NodeId> id = state_.upsert_node(mig_.with_requested_layout(std::move(spec)));
  if (id) claims_.mark_changed_on(cluster()[*id].spec.name);
  if (!id || !started()) return;
  for (Pod* pod : accounting().pods_on_node(*id)) {
    warnings_.check_gpus(*pod);
    if (pod->membership().restarts_on_gpu_failure) queue_.mark_changed(pod->gang);
  }
  warnings_.check_topology(cluster()[*id]);
}

void Scheduler::remove_node(const std::string& name, const std::string& uid) {
  warnings_.forget_node(uid);
  if (!state_.remove_node(name, uid)) return;
  autoscaler_.forget(name);
  mig_.forget(name);
  utilization_.observe(name, {});
}

void Scheduler::retire_controller(const std::string& uid) {
  for (auto& [key, gang] : state_.gangs()) {
    if (gang.controller != uid && !gang.controller.starts_with(uid + '/')) continue;
    gang.controller.clear();
    queue_.mark_changed(&gang);
  }
}

void Scheduler::upsert_pdb(PdbSpec pdb) {
  if (state_.pdbs().upsert(std::move(pdb))) queue_.retry_blocked_by_pdbs();
}

void Scheduler::remove_pdb(const std::string& ns, const std::string& uid) {
  state_.pdbs().remove(ns, uid);
  queue_.retry_blocked_by_pdbs();
}

void Scheduler::set_pdbs_known(bool known) {
  state_.pdbs().are_known = known;
  queue_.retry_blocked_by_pdbs();
}

void Scheduler::configure(Settings settings, Time now) {
  if (started() && have_same_effect(state_.settings(), settings)) return;
  state_.accounting().pass_time(now);
  state_.configure(std::move(settings));
  reservations_.reconfigure();
  queue_.forget_failures();
  for (auto& [key, gang] : state_.gangs()) queue_.reconfigure(gang);
  if (!started()) return;

  for (const Node& node : cluster().nodes()) warnings_.check_topology(node);
  preempt_.reconfigure(now);
  for (Pod* pod : accounting().all_pods()) {
    if (!state_.settings().evictions && pod->writer.is_evicting()) evictor_.cancel(*pod, now);
    if (pod->phase == Phase::bound) pod_events_.reconcile(*pod, now);
    warnings_.check_gpus(*pod);
  }
}

void Scheduler::start(Time now) {
  // The watches have shown nodes, devices, claims and pods in any order.
  claim_resolver_.forget_devices();
  apply_dra_changes(now);
  claim_reconciler_.start(now);
  started_at_ = now;
  reconciler_.start();
  reports_.start();
  state_.accounting().pass_time(now);
  mig_.expire_requests(now);  // The watch may have shown nodes before any time was known.
  if (state_.measure_capacity()) warnings_.check_settings();
  terms_.start(now);
  state_.accounting().start_metering(std::exchange(saved_ledger_, {}));
  utilization_.start(now);
  are_periodic_actions_due_ = are_periodic_actions_due_ || utilization_.has_idle_reports();
  for (const Node& node : cluster().nodes()) warnings_.check_topology(node);

  moves_.restore(std::move(saved_recovery_.moves), now);
  idle_replacements_.restore(saved_recovery_.idle_replacements, now);
  for (Gang* gang :
       weft::restore_recovery(std::move(saved_recovery_), state_, reservations_, now)) {
    queue_.mark_changed(gang);
  }
  for (const auto& [sort_key, gang] : queue_.changed()) {
    state_.update_terms(*gang);
    for (const Pod* pod : gang->members) reconciler_.note_new_verdict(*pod);
  }
  preempt_.resume(GangsInOrder(queue_.changed()), now);
  for (Pod* pod : accounting().all_pods()) {
    if (pod->spec.preemption_record) evictor_.resume_partial_eviction(*pod, now);
    pod_events_.reconcile(*pod, now);
    warnings_.check_gpus(*pod);
  }
  const GangsInOrder gangs = queue_.changed();
  queue_.sort_initial_gangs();
  reconciler_.inherit_bindings(gangs, now);
}

Scheduler::Scheduler(StateSnapshot snapshot) {
  // Everything arrived so long ago that no pod still waits for its owner, gang or kube-scheduler.
  const Time before = snapshot.as_of - 3s;
  configure(std::move(snapshot.settings), before);
  utilization_.skip_confirmations();
  set_dra_access(snapshot.dra_access);
  for (DraObject& object : snapshot.dra_objects) upsert_dra_object(std::move(object));
  for (NodeSpec& node : snapshot.nodes) upsert_node(std::move(node));
  for (auto& [name, labels] : snapshot.namespaces) set_namespace(name, std::move(labels));
  set_pdbs_known(snapshot.budgets.has_value());
  for (PdbSpec& pdb : snapshot.budgets.value_or(std::vector<PdbSpec>())) upsert_pdb(std::move(pdb));
  sort_by_arrival(snapshot);
  for (PodSpec& pod : snapshot.pods) {
    pod.nominated_node.clear();  // No Binding of this scheduler's can be on its way.
    upsert_pod(std::move(pod), before);
  }

  Memory& memory = snapshot.memory;
  if (memory.mix) planner_.restore(*std::move(memory.mix));
  LedgerCopy ledger{.as_of = snapshot.as_of, .recent = memory.recent_use.value_or(RecentUse())};
  for (auto& [day, hours] : memory.daily_use) ledger.totals[{day}] = std::move(hours);
  restore_ledger(std::move(ledger));
  restore_recovery(std::move(memory.recovery));
  restore_terms(std::move(memory.terms));
  restore_runtimes(std::move(memory.runtimes));
  for (const auto& [key, until] : memory.lapsed_until) {
    if (Gang* gang = state_.find_gang(key)) gang->reservation_backoff = Backoff(until);
  }
  for (const std::string& uid : memory.reclaimers) {
    if (Pod* pod = state_.find_pod(uid)) pod->has_reclaimed = true;
  }
  start(snapshot.as_of);
  catch_up(snapshot.as_of);
}

std::optional<LedgerCopy> Scheduler::take_ledger_changes(Time now) {
  state_.accounting().pass_time(now);
  return state_.accounting().take_ledger_changes();
}

GangRecovery Scheduler::recovery() const {
  GangRecovery recovery = save_recovery(state_, reservations_);
  recovery.moves = moves_.log();
  recovery.idle_replacements = idle_replacements_.log();
  return recovery;
}

Memory Scheduler::memory() const {
  Memory memory = save_memory(state_, recovery(), planner_.mix());
  memory.terms = terms_.save();
  return memory;
}

StateSnapshot Scheduler::snapshot() const {
  StateSnapshot snapshot = save_snapshot(state_, memory());
  for (NodeSpec& node : snapshot.nodes) node.utilization = utilization_.report_of(node.name);
  claims_.save(snapshot);
  snapshot.dra_access = claim_resolver_.access();
  return snapshot;
}

bool Scheduler::schedules(const std::string& uid) const {
  const Pod* pod = state_.find_pod(uid);
  return pod != nullptr && pod->spec.ours;
}

}  // namespace weft
