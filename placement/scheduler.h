// Follows each pod from the watch to its Binding. Facts, calls and time go in; effects come out.
//
//   waiting -> held -> passed -> binding -> bound
//      ^________|________|_________|   the hold ends: it expired, no longer fits, or the Binding
//      failed
//
// From `held` on, a pod has a claim in the cluster. Not thread-safe: one thread owns it.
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
#include "placement/planner.h"
#include "placement/pod_writer.h"
#include "placement/reporter.h"

namespace weft {

struct FilterCall {
  std::string uid;
  std::string nominated_node;  // As kube-scheduler knows it.
  std::vector<std::string> offered;
};

struct Verdict {
  std::string node;          // The one node that passes, or empty.
  std::string_view refusal;  // One of a few fixed sentences.
};

class Scheduler {
 public:
  // An extender is never told that a pod was given up, so a hold must end by itself.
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
  // Everything that exists has been shown. Nothing is placed before this.
  void start(Time now);

  // Nothing if the watch has not shown the pod yet.
  std::optional<Verdict> filter(const FilterCall& call, Time now);
  std::vector<int> prioritize(const PodSpec& pod, const std::vector<std::string>& offered);
  // Answered by a BindAnswer with the same ticket.
  void bind(Ticket ticket, const std::string& uid, const std::string& node, Time now);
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
  enum class Stage : std::uint8_t { idle, waiting, held, passed, binding, bound };

  // Why a pod is left out of planning for a while.
  struct Pause {
    Time until;
    Refusal why;
  };

  struct Pod {
    PodSpec spec;
    std::uint64_t arrival = 0;
    Stage stage = Stage::idle;
    std::optional<Claim> claim;
    Time held_since;
    Time nominate_at = kNever;
    std::optional<Ticket> call;

    int setbacks = 0;
    std::optional<Pause> pause;
    std::vector<NodeId> rejected;
    Time rejected_until;

    PodWriter writer;
    Reporter reporter;
    Time attend_at = kNever;

    bool holds() const { return stage == Stage::held || stage == Stage::passed; }
    Time hold_ends() const;
    Ask ask() const { return {.request = &spec.request, .rejected = rejected}; }
  };

  // Priority, then age.
  struct InTurn {
    bool operator()(const Pod* a, const Pod* b) const;
  };

  void update_pending(Pod& pod, PodSpec spec, Time now);
  void update_bound(Pod& pod, PodSpec spec, bool first_sight);
  void move_to(Pod& pod, Stage stage);
  void drop_claim(Pod& pod);
  void requeue(Pod& pod);
  void set_back(Pod& pod, Refusal why, Duration first_pause, Time now);
  void answer(Pod& pod, std::string error);

  void recheck_holds(Time now);
  bool still_fits(const Pod& pod);
  void plan(Time now);
  bool try_hold(Pod& pod, const Ask& ask, Time now);
  void replan_among(Pod& pod, const std::vector<std::string>& offered, Time now);
  void attend(Pod& pod, Time now);
  void expire(Pod& pod, Time now);
  void report(Pod& pod, Time now);
  void report_topology(const Node& node);

  Cluster cluster_;
  Planner planner_{cluster_};
  std::unordered_map<std::string, Pod> pods_;
  std::uint64_t arrivals_ = 0;

  std::set<Pod*, InTurn> waiting_;
  std::set<Pod*, InTurn> untried_;  // Of the waiting, those not tried since they last changed.
  std::set<Pod*, InTurn> holding_;
  std::map<std::pair<Time, std::uint64_t>, Pod*> agenda_;
  std::set<NodeId> disturbed_;  // Changed from outside, so that holds there may no longer fit.
  Stamp planned_at_ = 0;

  std::optional<Time> started_at_;
  std::set<std::string> inherited_;  // Pods for which the last run may have sent a Binding.
  std::map<std::string, std::string> reported_problems_;  // By node.
  std::vector<Effect> effects_;
};

}  // namespace weft
