// What the scheduler remembers of each pod and each gang. A lone pod is a gang of one.
//
//   waiting -> held -> passed -> at_gate -> binding -> bound
//      ^________|________|_________|__________|   the hold ends, or the Binding fails
//
// From `held` on, a pod has a claim in the cluster.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "placement/gate.h"
#include "placement/loop_breaker.h"
#include "placement/node.h"
#include "placement/pod_writer.h"
#include "placement/reporter.h"

namespace weft {

struct Gang;

enum class Stage : std::uint8_t { idle, waiting, held, passed, at_gate, binding, bound, succeeded };

// Why a pod is left out of planning for a while.
struct Pause {
  Time until;
  Refusal why;
};

struct Pod {
  PodSpec spec;
  std::uint64_t arrival = 0;
  Time seen_at;
  Gang* gang = nullptr;  // None for another scheduler's pod, or a lone pod that is bound.
  Stage stage = Stage::idle;
  std::optional<Claim> claim;
  Time since;  // When it was held, passed, or came to the gate.
  Time nominate_at = kNever;
  std::optional<Ticket> call;

  int setbacks = 0;
  std::optional<Pause> pause;
  std::vector<NodeId> rejected;  // By kube-scheduler.
  Time rejected_until;
  int rejections_outlived = 0;
  std::optional<std::vector<NodeId>> offered;  // With the last rejection.

  bool in_whole_start = false;  // Its gang reached its minimum with it.
  bool evicted = false;
  bool edit_reported = false;

  PodWriter writer;
  Reporter reporter;
  LoopBreaker loop_breaker;
  Time attend_at = kNever;

  const std::string& uid() const { return spec.ref.uid; }
  const Membership& membership() const { return spec.membership; }
  bool waits() const { return stage == Stage::waiting; }
  // By this run. One whose fate the last run left open does not count toward its gang's minimum.
  bool is_being_bound() const { return stage == Stage::binding && writer.has_decision(); }
  bool holds() const { return stage >= Stage::held && stage <= Stage::at_gate; }
  Reason reason() const;
  void plan_nomination(Parked parked, Time now);
  bool runs() const { return stage == Stage::bound && !spec.terminating && !evicted; }
};

// Room kept for a member that is lost, or not yet created.
struct Vacancy {
  Claim claim;
  int stage = 0;
  std::optional<Rank> rank;  // Of the member that was lost.
  Time until;
};

struct Gang {
  // A gang that lacks members of a start goes first; then priority, then age.
  struct Turn {
    bool is_new = true;
    std::int64_t minus_priority = 0;
    Time created;
    std::uint64_t arrival = 0;
    auto operator<=>(const Turn&) const = default;
  };

  std::string key;
  std::string name;  // Empty for a lone pod.
  Turn turn;
  std::vector<Pod*> members;
  std::string controller;
  Time last_joined;
  Time last_passed;

  Gate gate;
  int needed = 0;            // By the gate.
  std::string broken_start;  // The id of a start that was seen to break off.
  Time undo_at = kNever;
  std::vector<Vacancy> vacancies;

  std::optional<Reason> reason;  // While it is too early to tell its members.
  Time review_at = kNever;

  // Until when it is left alone, in case the watch is about to show its owner.
  Time owner_expected_until() const;
};

}  // namespace weft
