// The scheduler: the API server's events, kube-scheduler's calls and the time go in, and effects
// come out. It owns the parts that docs/architecture.md describes, and runs the actions in a loop.
//
// It is not thread-safe: one thread owns it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "placement/actions/allocate.h"
#include "placement/actions/autoscaler.h"
#include "placement/actions/backfill.h"
#include "placement/actions/consolidate.h"
#include "placement/actions/queue_budgets.h"
#include "placement/actions/restart.h"
#include "placement/actions/scale_up.h"
#include "placement/actions/start_timeout.h"
#include "placement/actions/windows.h"
#include "placement/binding/claim_reconciler.h"
#include "placement/explain/cluster_stats.h"
#include "placement/explain/demand.h"
#include "placement/explain/forecast.h"
#include "placement/explain/rationale.h"
#include "placement/explain/warnings.h"
#include "placement/pod_events.h"
#include "placement/queue/round.h"
#include "placement/state/snapshot.h"

namespace weft {

class Scheduler {
 public:
  Scheduler() = default;
  // The result is started, and has run its first round.
  explicit Scheduler(StateSnapshot snapshot);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // What the watches show.
  void configure(Settings settings, Time now);
  void upsert_node(NodeSpec spec);
  void remove_node(const std::string& name, const std::string& uid);
  void upsert_dra_object(DraObject object) { claims_.upsert(std::move(object)); }
  void remove_dra_object(const std::string& uid) { claims_.remove(uid); }
  void set_dra_access(DraAccess access) { claim_resolver_.set_access(access); }
  // A namespace that is deleted has no labels.
  void set_namespace(const std::string& name, Labels labels) {
    state_.set_namespace(name, std::move(labels));
  }
  void upsert_pod(PodSpec spec, Time now);
  void remove_pod(const std::string& uid, Time now);
  // That controller is deleted, finished or suspended, and will replace no pod. "UID/N" is
  // one of several gangs of a controller, which the UID alone includes.
  void retire_controller(const std::string& uid);
  void upsert_pdb(PdbSpec pdb);
  void remove_pdb(const std::string& ns, const std::string& uid);
  void set_pdbs_known(bool known);

  // A caller that has a real cluster, and so may have an autoscaler, calls this before `start`.
  void signal_autoscalers() { scale_up_.enable(); }
  // For what the watches show of ProvisioningRequests and CapacityBuffers.
  CapacityRequests& edit_capacity_requests(Time now) {
    timers_.set_no_later_than(TimerQueue::PeriodicActions(), now);
    return scale_up_.requests();
  }

  // These restore what the previous run saved. Call them before `start`.
  void restore_ledger(LedgerCopy copy) { saved_ledger_ = std::move(copy); }
  void restore_recovery(GangRecovery recovery) { saved_recovery_ = std::move(recovery); }
  void restore_runtimes(RuntimeHistory runtimes) { state_.runtimes() = std::move(runtimes); }
  // These terms win over the annotations of the pods that they name.
  void restore_terms(TermsByUid terms) { terms_.restore(std::move(terms)); }
  // Call this once the watches have shown everything that exists. Nothing is placed before it.
  void start(Time now);

  // A service answers kube-scheduler's calls to `filter` on other threads, from the verdicts that
  // it takes after each `advance`, and then reports each call. Call `track_verdicts` before
  // `start`.
  void track_verdicts() { reconciler_.track_verdicts(); }
  std::vector<VerdictChange> take_verdict_changes();
  void note_filter(const FilterCall& call, const Verdict& answer, Time now);
  // Answers and reports a call at once. It returns nothing if the watch has not shown the pod yet.
  std::optional<Verdict> filter(const FilterCall& call, Time now);

  // kube-scheduler's other calls. `bind` is answered by a BindAnswer with the same ticket.
  std::vector<int> prioritize(const PodSpec& pod, const std::vector<std::string>& offered) {
    return binder_.prioritize(pod, offered);
  }
  void bind(Ticket ticket, const std::string& uid, const std::string& node, Time now);
  void hang_up(Ticket ticket, const std::string& uid, Time now) {
    binder_.hang_up(ticket, uid, now);
  }

  // The API server's reply to a PodWrite.
  void finish_write(WriteResult result, Time now);
  // The same for a ClaimWrite.
  void finish_claim_write(ClaimResult result, Time now) {
    claim_reconciler_.finish_write(std::move(result), now);
  }

  // Fires the timers that are due, and runs the actions within a budget of steps. Call it after any
  // other call, and at `next_deadline`.
  void advance(Time now);
  // Whether the last `advance` has left work for the next.
  bool is_behind() const { return is_planning_ && queue_.has_work(); }
  // Advances until no work is left, for a caller whose time stands still meanwhile.
  void catch_up(Time now);
  Time next_deadline() const;
  // When a window next matters, or a spent budget is next reset. A caller that skips deadlines must
  // not skip this one.
  Time next_settings_deadline() const {
    return std::min(windows_.next_change(), budgets_.next_reset());
  }
  std::vector<Effect> take_effects() { return outbox_.take(); }

  // The history is built from reports on pods. Call `track_pods` before `start`, with the UIDs of
  // the pods that the saved history shows as waiting or running.
  void track_pods(std::vector<std::string> recorded) { reports_.track(std::move(recorded)); }
  bool has_pod_reports() const { return reports_.has_more(); }
  std::vector<PodReport> take_pod_reports(Time now) { return reports_.take(now); }

  // What to save for the next run.
  std::optional<LedgerCopy> take_ledger_changes(Time now);
  GangRecovery recovery() const;

  // One call can run several rounds. This lets a test examine the state after each.
  void observe_rounds(std::function<void()> observer) { round_observer_ = std::move(observer); }

  // Queries. They change no decision, and are up to date after `advance`.
  bool started() const { return reconciler_.is_started(); }
  bool schedules(const std::string& uid) const;
  std::uint64_t rounds() const { return queue_.rounds(); }
  const Cluster& cluster() const { return state_.cluster(); }
  const Network& network() const { return planner_.networks().for_layout({}); }
  const Accounting& accounting() const { return state_.accounting(); }
  const Reservations& reservations() const { return reservations_; }
  const Utilization& utilization() const { return utilization_; }
  const std::unordered_map<std::string, Pod>& pods() const { return state_.pods(); }
  const std::unordered_map<std::string, EndedPod>& ended() const { return state_.ended(); }
  // For each queue that has a budget. `Accounts::find_stop` says whether a queue admits new work.
  std::map<QueueId, BudgetUse> budgets() const {
    return measure_budgets(accounting().tree(), accounting().ledger(), accounting().now());
  }
  ClusterStats stats() const { return take_stats(state_, reservations_, planner_); }
  std::span<const SettingsProblem> settings_problems() const { return warnings_.problems(); }
  std::vector<Demand> demand() { return count_demand(state_, usable_nodes_); }
  std::vector<const Gang*> list_line() const { return forecaster_.list_line(nullptr); }
  Forecast forecast(const std::string& gang_key, Time now) {
    return forecaster_.forecast(state_.gangs().at(gang_key), now);
  }
  // For all the gangs of that line, or only as far as `last`.
  StartEstimates estimate_starts(Time now, const Gang* last = nullptr) const {
    return forecaster_.estimate_starts(last, now);
  }
  const Moves& moves() const { return moves_; }
  Rationale justify(std::span<const Pod* const> members) {
    return find_rationale(state_.cluster(), planner_, members);
  }
  Memory memory() const;
  StateSnapshot snapshot() const;

 private:
  void update_node(NodeSpec spec);
  void apply_dra_changes(Time now);
  void recheck_changed_nodes(Time now);
  void plan(Time now);
  void run_rounds(Steps limit, Time now);
  void run_round(Steps limit, Time now);
  void update_gpu_kinds(Gang& gang);
  void attempt(Gang& gang, Round& round, Cycle& cycle);
  void conclude(Gang& gang, Time now);
  void run_periodic_actions(Time now);

  State state_;
  Planner planner_{state_.cluster()};
  Admission admission_{state_.cluster(), planner_, state_.accounting().accounts()};
  UsableNodes usable_nodes_{state_.cluster()};
  VictimIndex victims_{state_};
  Reservations reservations_{state_};
  Claims claims_{state_};
  ClaimResolver claim_resolver_{state_, claims_};
  Moves moves_{state_, reservations_};
  TimerQueue timers_;
  Outbox outbox_;
  RecordedTerms terms_{state_, outbox_};
  Utilization utilization_{state_, outbox_};
  IdleReplacements idle_replacements_{state_, outbox_};
  SchedulingQueue queue_{state_, reservations_, timers_};
  PodReconciler reconciler_{state_, reservations_, queue_, timers_, outbox_};
  Binder binder_{state_, planner_, queue_, reconciler_, outbox_};
  ClaimReconciler claim_reconciler_{state_, claims_, reconciler_, binder_, outbox_};
  Evictor evictor_{state_, reservations_, queue_, reconciler_, outbox_};

  IncompleteGangs incomplete_{state_, reservations_, evictor_, outbox_};
  Allocate allocate_{state_, reservations_, admission_, queue_, reconciler_, incomplete_};
  Consolidate consolidate_{state_, reservations_, admission_, queue_, moves_, victims_};
  Preempt preempt_{state_,   reservations_, admission_, queue_,      reconciler_,
                   evictor_, victims_,      moves_,     utilization_};
  StartTimeout start_timeout_{state_, reservations_, reconciler_, evictor_};
  Restart restart_{state_, reservations_, admission_, evictor_};
  Backfill backfill_{state_, reservations_, admission_, usable_nodes_, victims_, queue_};
  Autoscaler autoscaler_{state_, reservations_, reconciler_, timers_, outbox_};
  ScaleUp scale_up_{state_, reservations_, admission_, queue_, reconciler_, outbox_};
  Mig mig_{state_, reservations_, admission_, queue_, outbox_};
  RuntimeLimit runtime_limit_{state_, evictor_, outbox_};
  Windows windows_{state_,   reservations_, planner_.networks(), queue_, reconciler_,
                   evictor_, outbox_};
  QueueBudgets budgets_{state_, queue_};
  IdleJobs idle_jobs_{state_, reservations_, utilization_, queue_, evictor_, outbox_};
  // The actions run in these orders.
  const std::array<GangAction*, 6> gang_actions_{&allocate_,      &consolidate_, &preempt_,
                                                 &start_timeout_, &restart_,     &backfill_};
  const std::array<PeriodicAction*, 6> periodic_actions_{&windows_,    &budgets_, &idle_jobs_,
                                                         &autoscaler_, &mig_,     &scale_up_};

  Explainer explainer_{state_, reservations_, admission_, reconciler_, preempt_, mig_, outbox_};
  Forecaster forecaster_{state_, reservations_, admission_, victims_, queue_, moves_, explainer_};
  PodReports reports_{state_, planner_};
  Warnings warnings_{state_, admission_.grid(), outbox_};
  PodEvents pod_events_{{state_, claims_, claim_resolver_, terms_, planner_, queue_, timers_,
                         outbox_, reconciler_, binder_, evictor_, incomplete_, preempt_,
                         start_timeout_, runtime_limit_, utilization_, idle_jobs_,
                         idle_replacements_, reports_}};

  std::function<void()> round_observer_;
  LedgerCopy saved_ledger_;
  GangRecovery saved_recovery_;
  Time started_at_ = kNever;
  // The heads behind which a gang found no reservation, in the rounds that ran out of steps.
  HeadSet blocking_heads_;
  bool is_planning_ = false;
  bool was_behind_ = false;
  bool are_periodic_actions_due_ = false;
};

}  // namespace weft
