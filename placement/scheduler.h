// Follows each pod from the watch to its Binding. Facts, calls and time go in; effects come out.
// placement/gang.h has the stages that a pod goes through. Not thread-safe: one thread owns it.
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

#include "placement/census.h"
#include "placement/effects.h"
#include "placement/gang.h"
#include "placement/planner.h"
#include "placement/roll_call.h"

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
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  void configure(Settings settings);
  void upsert_node(NodeSpec spec);
  void remove_node(const std::string& name, const std::string& uid);
  void upsert_pod(PodSpec spec, Time now);
  void remove_pod(const std::string& uid, Time now);
  // That controller is deleted, finished or suspended, and will replace no pod.
  void retire_controller(const std::string& uid);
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

  bool started() const { return started_at_.has_value(); }
  bool schedules(const std::string& uid) const;
  const Cluster& cluster() const { return cluster_; }
  Census census() const;

 private:
  using Line = std::map<Gang::Turn, Gang*>;

  // Facts.
  Pod* find(const std::string& uid);
  void update_pending(Pod& pod, PodSpec spec, Time now);
  void update_bound(Pod& pod, PodSpec spec, Time now);
  void end(Pod& pod, bool succeeded, Time now);
  void join_gang(Pod& pod, Time now);
  void leave_gang(Pod& pod);
  void report_topology(const Node& node);

  // Verbs.
  void note_rejection(Pod& pod, const std::vector<std::string>& offered, Time now);
  void work_gate(Gang& gang, Time now);
  void mark_bound(Pod& pod);

  // Stages.
  void move_to(Pod& pod, Stage stage);
  void set_claim(Pod& pod, std::optional<Claim> claim);
  void keep_room(Pod& pod, Time now);
  void requeue(Pod& pod, const std::string& error, Time now);
  void set_back(Pod& pod, Refusal why, Duration first_pause, Time now);
  void answer(Pod& pod, std::string error);
  void mark_changed(Gang* gang);
  void attend(Pod& pod, Time now);
  std::vector<Pod*> find_latecomers(Pod& pod);
  void expire(Pod& pod, Time now);
  void notify(const Pod& pod, std::string_view reason, std::string text);

  // Rounds.
  void recheck_holds(Time now);
  void plan(Time now);
  void plan_gang(Gang& gang, Time now);
  bool secure_minimum(Gang& gang, const RollCall& roll, Time now);
  bool hold_most(Gang& gang, const RollCall& roll, std::vector<Pod*> members, std::size_t at_least,
                 Time now);
  std::vector<NodeId> rivals_of(const Pod& pod) const;
  std::optional<Refusal> objection_to(const RollCall& roll);
  void file_away(Gang& gang, bool goes_first, Time review_at, Time now);

  // Mending.
  void review_vacancies(Gang& gang, const RollCall& roll, Time now);
  void drop_vacancies(Gang& gang);
  void review_broken_start(Gang& gang, const RollCall& roll, bool rest_cannot_fit, Time now);

  // Reports.
  std::int64_t gpus_set_aside(const Gang& gang, const Request& request) const;
  Refusal explain(Gang& gang, const RollCall& roll);
  void report(Gang& gang, Time now);

  Cluster cluster_;
  Planner planner_{cluster_};
  std::unordered_map<std::string, Pod> pods_;
  std::unordered_map<std::string, Gang> gangs_;
  std::uint64_t arrivals_ = 0;

  Line waiting_;                           // Gangs with members that wait.
  Line keeping_room_;                      // Gangs with vacancies.
  Line changed_;                           // Gangs to look at in the next round.
  std::map<std::uint64_t, Pod*> holding_;  // By arrival.
  std::map<std::string, std::map<std::uint64_t, const Pod*>> replicas_;  // With claims, by service.
  std::map<std::pair<Time, std::uint64_t>, Pod*> agenda_;
  std::map<std::pair<Time, std::uint64_t>, Gang*> reviews_;
  std::set<NodeId> disturbed_;  // Changed from outside, so that holds there may no longer fit.
  Stamp planned_at_ = 0;

  std::optional<Time> started_at_;
  Time plan_from_ = kNever;
  std::set<std::string> inherited_;  // Pods for which the last run may have sent a Binding.
  std::map<std::string, std::string> reported_problems_;  // By node.
  std::vector<Effect> effects_;
};

}  // namespace weft
