// Follows each pod from the watch to its Binding. Facts, calls and time go in; effects come out.
// placement/state/gang.h has the stages that a pod goes through. Not thread-safe: one thread owns
// it.
//
// Each group of private members below has a source file of its own, placement/scheduler_*.cc.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "placement/actions/mig_plan.h"
#include "placement/actions/node_marks.h"
#include "placement/explain/forecast.h"
#include "placement/explain/rationale.h"
#include "placement/model/effects.h"
#include "placement/queue/equivalence_classes.h"
#include "placement/queue/failed_search_cache.h"
#include "placement/queue/fair_order.h"
#include "placement/search/admission.h"
#include "placement/search/planner.h"
#include "placement/state/accounting.h"
#include "placement/state/fence.h"
#include "placement/state/gang.h"
#include "placement/state/gang_status.h"
#include "placement/state/pdb_tracker.h"
#include "placement/state/snapshot.h"

namespace weft {

struct FilterCall {
  std::string uid;
  std::string nominated_node;  // As kube-scheduler knows it.
  std::vector<std::string> offered;
  std::string version;  // Of the pod.
};

struct Verdict {
  std::string node;          // The one node that passes, or empty.
  std::string_view refusal;  // One of a few fixed sentences.
  bool slow_down = false;    // Give it as an error, after which kube-scheduler backs off.
};

class Scheduler {
 public:
  // An extender is never told that a pod was given up, so a hold must end by itself. This is also
  // how long a member waits at the gate, and how long a start that broke off has to be completed.
  static constexpr Duration kHold = 30s;
  // For a pod that kube-scheduler's own filters refuse: just over its longest back-off.
  static constexpr Duration kShortHold = 12s;

  Scheduler() = default;
  // Started, and through its first round.
  explicit Scheduler(StateSnapshot snapshot);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  void configure(Settings settings, Time now);
  void upsert_node(NodeSpec spec);
  void remove_node(const std::string& name, const std::string& uid);
  void set_dra_devices(const std::string& node, DraDevices devices);
  void upsert_pod(PodSpec spec, Time now);
  void remove_pod(const std::string& uid, Time now);
  // That controller is deleted, finished or suspended, and will replace no pod.
  void retire_controller(const std::string& uid);
  void upsert_pdb(PdbSpec budget);
  void remove_pdb(const std::string& ns, const std::string& uid);
  void set_pdbs_known(bool known);
  // What an earlier run saved. Before `start`.
  void restore_ledger(LedgerCopy copy) { saved_ledger_ = std::move(copy); }
  void restore_recovery(GangRecovery recovery) { saved_mending_ = std::move(recovery); }
  // Everything that exists has been shown. Nothing is placed before this.
  void start(Time now);

  // Nothing if the watch has not shown the pod yet.
  std::optional<Verdict> filter(const FilterCall& call, Time now);
  std::vector<int> prioritize(const PodSpec& pod, const std::vector<std::string>& offered);
  // Answered by a BindAnswer with the same ticket.
  void bind(Ticket ticket, const std::string& uid, const std::string& node, Time now);
  void hang_up(Ticket ticket, const std::string& uid, Time now);
  void finish_write(WriteResult result, Time now);

  // Serves the deadlines that have passed, and places what now fits. Call it after any other call.
  void advance(Time now);
  Time next_deadline() const;
  std::vector<Effect> take_effects() { return std::exchange(effects_, {}); }

  // What to save for the next run.
  std::optional<LedgerCopy> take_ledger_changes(Time now);
  GangRecovery recovery() const;

  bool started() const { return started_at_.has_value(); }
  bool schedules(const std::string& uid) const;
  std::uint64_t rounds() const { return rounds_; }

  // For those who ask. The answers are up to date after `advance`.
  const Cluster& cluster() const { return cluster_; }
  const Network& network() const { return planner_.networks().for_layout({}); }
  const RequestMix& mix() const { return planner_.mix(); }
  const Accounting& accounting() const { return accounting_; }
  const std::unordered_map<std::string, Pod>& pods() const { return pods_; }
  // Its own pods that have finished and still exist, but for members that succeeded.
  const std::unordered_map<std::string, EndedPod>& ended() const { return ended_; }
  const std::optional<Reservation>& reservation() const { return reservation_; }
  bool guarantees_are_shrunk() const { return guarantees_are_shrunk_; }
  Forecast forecast(const std::string& key, Time now);
  Rationale justify(std::span<const Pod* const> members);
  Memory memory() const;
  StateSnapshot snapshot() const;

 private:
  // How long a victim's room may take to come, beyond its grace period.
  static constexpr Duration kPatience = 1min;
  static constexpr Duration kStall = 10s;

  struct Outlook {
    Outlook(Scheduler& scheduler, const Gang& gang, Time now);

    Trial trial;
    Supposing accounts;
  };

  struct Choice {
    std::vector<Allocation> room;
    std::vector<Pod*> victims;
    std::vector<Gang*> wholes;  // The gangs that end with them.
  };

  // Facts.
  Pod* find(const std::string& uid);
  void retry_the_hindered();
  void update_pending(Pod& pod, PodSpec spec, Time now);
  void update_bound(Pod& pod, PodSpec spec, Time now);
  void end(Pod& pod, bool succeeded, Time now);
  void join_gang(Pod& pod, Time now);
  void leave_gang(Pod& pod);
  void resume_mending(GangRecovery recovery, Time now);
  void keep_again(SavedReservation room, Time now);
  void inherit_binding(Pod& pod, Time now);

  // Nodes.
  void update_node(NodeSpec spec);
  void disturb(NodeId node);
  void review_tenants(NodeId id);
  void replace_claim(Pod& pod, const Allocation& allocation);
  void report_failed_cards(Pod& pod);
  void report_topology(const Node& node);

  // Chores.
  void review_marks(Time now);
  std::vector<Want> list_wants(Time now);
  bool stop_awaiting_old_cuts(Time now);
  bool review_cuts(Time now);

  // Queues.
  void assign_queue(Gang& gang);
  void review_queue(Gang& gang, Time now);
  void review_capacity();

  // Verbs.
  void note_rejection(Pod& pod, const std::vector<std::string>& offered, Time now);
  void work_gate(Gang& gang, Time now);
  std::string name_span_of(const Gang& gang) const;
  void mark_bound(Pod& pod);

  // Stages.
  void move_to(Pod& pod, Phase stage);
  void set_claim(Pod& pod, std::optional<Allocation> allocation);
  void keep_room(Pod& pod, Time now);
  void requeue(Pod& pod, const std::string& error, Time now);
  Pause& set_back(Pod& pod, Refusal why, Duration first_pause, Time now);
  void answer(Pod& pod, std::string error);
  void mark_changed(Gang* gang);
  void attend(Pod& pod, Time now);
  std::vector<Pod*> find_latecomers(Pod& pod);
  void expire(Pod& pod, Time now);
  void notify(const Pod& pod, std::string_view reason, std::string text,
              Event::Tells tells = Event::Tells::news);

  // Rounds.
  void recheck_holds(Time now);
  void plan(Time now);
  void plan_gang(Gang& gang, Time now);
  bool seek_room(Gang& gang, const GangStatus& status, Time now);
  void make_room(Gang& gang, Time now);
  bool secure_minimum(Gang& gang, const GangStatus& status, Time now);
  bool hold_most(Gang& gang, const GangStatus& status, std::vector<Pod*> members,
                 std::size_t at_least, Time now);
  std::vector<NodeId> rivals_of(const Pod& pod) const;
  std::optional<Refusal> objection_to(const Gang& gang, const GangStatus& status);

  // Mending.
  void review_vacancies(Gang& gang, const GangStatus& status, Time now);
  void drop_vacancies(Gang& gang);
  static void note_lost_start(const Pod& leaving);
  void review_broken_start(Gang& gang, const GangStatus& status, bool rest_cannot_fit, Time now);

  // Victims.
  GangAsk keep_apart(GangAsk ask, const GangStatus& status,
                     std::vector<std::vector<NodeId>>& repelled);
  std::vector<QuotaScope> list_payers(const Gang& gang, const Amounts& demand, Time now);
  std::optional<Choice> choose_victims(Gang& gang, const GangAsk& ask,
                                       std::span<const QuotaScope> scopes, Time now);

  // Preemption.
  bool preempt(Gang& gang, const GangStatus& status, const GangAsk& ask, Time now);
  Preemption& begin_preemption(Gang& gang, const Pod& lead, std::vector<Allocation> room, Time now);
  void resume_preemption(Pod& lead, Time now);
  void replan_preemptions(Time now);
  bool confirm_room(Gang& gang, GangAsk ask, Time now);
  void review_preemption(Gang& gang, Time now);
  bool is_failure_certain(Gang& gang, Pod& lead, Time now);
  void end_preemption(Gang& gang, Time now);
  void abandon_preemption(Gang& gang, Time now);

  // Evictions.
  void doom(Pod& victim, Gang& gang, Time now);
  void evict_next(Preemption& preemption, Time now);
  void spare_victims(Preemption& preemption, Time now, bool even_remnants = false);
  void finish_off_remnant(Pod& lead, Time now);
  void review_remnant(const Gang& gang, Time now);
  void release_claim(const std::string& lead, Time now);
  void evict_regardless(Pod& pod, Time now);
  void spare(Pod& victim, Time now);
  void confirm_eviction(Pod& victim, Time now);
  void note_refused_eviction(Pod& victim, const std::string& error, Time now);
  Time enforce_runtime(Pod& pod, Time now);  // Returns when to look again.

  // Reservation.
  Time end_if_started(const Gang& gang, const GangStatus& status, Time now) const;
  bool must_respect_reservation(const Gang& gang, const GangStatus& status, Time now) const;
  FencePosts plan_fence_for(const Gang& gang, bool leavers_stay, Time now) const;
  void raise_fence(const Gang& gang, Time now);
  std::optional<Reservation> find_reservation(Gang& gang, const GangAsk& ask, Time now);
  bool reserve(Gang& gang, const GangAsk& ask, Time now);
  void lapse_if_idle(Gang& gang, Time now);
  void set_reservation(std::optional<Reservation> reservation);

  // Reports.
  std::int64_t gpus_set_aside(const Gang& gang, const Request& request) const;
  Stamp recent_stamp(Time now);
  Refusal explain(Gang& gang, const GangStatus& status, Stamp as_of);
  Refusal explain_lack(Gang& gang, const GangAsk& ask, Stamp as_of);
  std::optional<Refusal> explain_fence(const Gang& gang, const GangAsk& ask);
  std::string describe_place_in_line(const Gang& gang) const;
  Time tell_members(Gang& gang, const GangStatus& status, Time now);

  // The line.
  void close_turn(Gang& gang, Time now);
  const FailedSearchCache::Failure* find_failure(FailedSearchCache::Search search, Gang& gang,
                                                 Time now);
  bool can_only_wait(const Gang& gang, Time now);
  void schedule_review(Gang& gang, Time at, Time now);
  void open_reviews(Time now);

  // Prospects.
  static bool is_in_line(const Gang& gang);
  void foresee_preemption(const Gang& gang, Forecast& forecast, Time now) const;

  Cluster cluster_;
  Planner planner_{cluster_};
  Accounting accounting_{cluster_};
  Admission admission_{cluster_, planner_, accounting_.accounts()};
  PdbTracker budgets_;
  LedgerCopy saved_ledger_;
  GangRecovery saved_mending_;
  std::unordered_map<std::string, Pod> pods_;
  std::unordered_map<std::string, EndedPod> ended_;
  std::unordered_map<std::string, Gang> gangs_;
  std::uint64_t arrivals_ = 0;

  GangsInOrder waiting_;                   // Gangs with members that wait.
  EquivalenceClasses cohorts_;             // The same.
  GangsInOrder keeping_room_;              // Gangs with vacancies.
  GangsInOrder broken_;                    // Gangs with a start that broke off.
  GangsInOrder changed_;                   // Gangs to look at in the next round.
  std::map<std::uint64_t, Pod*> holding_;  // By arrival.
  std::map<std::string, std::map<std::uint64_t, const Pod*>> replicas_;  // With claims, by service.
  std::map<std::pair<Time, std::uint64_t>, Pod*> agenda_;
  std::map<std::pair<Time, std::uint64_t>, Gang*> reviews_;
  std::set<NodeId> disturbed_;  // Changed from outside, so that holds there may no longer fit.
  Stamp planned_at_ = 0;
  Time news_at_;  // When room was last taken, gained or promised.
  Stamp recent_stamp_ = 0;
  Time recent_until_;
  std::uint64_t rounds_ = 0;

  std::optional<Time> started_at_;
  Time plan_from_ = kNever;
  std::set<std::string> inherited_;  // Pods for which the last run may have sent a Binding.
  std::map<std::uint64_t, Gang*> preempting_;  // By arrival.
  // Gangs that are evicted in part, each with the pod whose claim says that the rest has to go.
  std::map<const Gang*, std::string> remnants_;
  std::optional<Reservation> reservation_;
  bool is_behind_head_ = false;  // In this round, the first in line has had its turn.
  Fence fence_{cluster_};
  FailedSearchCache futility_;
  NodeMarks marks_;
  Time chores_due_at_ = kNever;  // The marks and the cuts.
  std::map<std::string, MigReconfigure> recuts_;
  std::map<std::string, DraDevices> claimable_;

  bool capacity_changed_ = true;
  bool guarantees_are_shrunk_ = false;
  std::set<std::pair<std::string, std::string>> warned_;
  std::map<std::string, std::string> reported_problems_;  // By node.
  std::vector<Effect> effects_;
};

}  // namespace weft
