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

#include "placement/cluster/node.h"
#include "placement/protocol/loop_breaker.h"
#include "placement/protocol/permit_gate.h"
#include "placement/protocol/pod_writer.h"
#include "placement/protocol/reporter.h"
#include "placement/state/reservation.h"
#include "quota/ledger.h"

namespace weft {

struct Gang;

enum class Phase : std::uint8_t { idle, waiting, held, passed, at_gate, binding, bound, succeeded };

// Why a pod is left out of planning for a while.
struct Pause {
  Time until;
  Refusal why;
  bool ends_on_an_offer = false;  // It was set back for not turning up.
};

struct Pod {
  // One that is this late to go is stuck, on a finalizer or a dead node.
  static constexpr Duration kOverdue = 1min;

  PodSpec spec;
  std::uint64_t arrival = 0;
  Time seen_at;
  Gang* gang = nullptr;  // None for another scheduler's pod, or a lone pod that is bound.
  Phase phase = Phase::idle;
  std::optional<Allocation> allocation;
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
  bool evicted = false;         // Or chosen to be.
  struct Eviction {
    std::string for_gang;
    std::string reason;  // For its Event.
    std::string text;
    bool is_done = false;
    Time at;
  } eviction;
  Time refused_until;  // Its eviction was refused, and is taken to be until then.
  bool is_warned = false;
  std::string admitted_to;  // The queue that its hold is charged to.
  Terms granted;            // In the Binding that is on its way.

  // What the books have down for it.
  struct Entry {
    std::optional<NodeId> node;
    std::int32_t priority = 0;
    Charge charge;
    std::optional<Meter> meter;
    std::optional<Duration> runtime;
  } entry;
  bool edit_reported = false;
  GpuSet failures_reported;

  PodWriter writer;
  Reporter reporter;
  LoopBreaker loop_breaker;
  Time attend_at = kNever;

  const std::string& uid() const { return spec.ref.uid; }
  const Membership& membership() const { return spec.membership; }
  bool waits() const { return phase == Phase::waiting; }
  // The least that it could come to.
  double gpus_asked() const {
    return to_gpus(least_gpu_parts(spec.request.resources, spec.request.isolation));
  }
  // By this run. One whose fate the last run left open does not count toward its gang's minimum.
  bool is_being_bound() const { return phase == Phase::binding && writer.has_decision(); }
  bool holds() const { return phase >= Phase::held && phase <= Phase::at_gate; }
  Reason reason() const;
  void plan_nomination(Parked parked, Time now);
  bool runs() const { return phase == Phase::bound && !spec.terminating && !evicted; }

  std::optional<Duration> runtime_in(const QueueSpec& queue) const;
  // When its room will be free at the latest. Never, for a pod that is long overdue.
  Time ends_by(Time now) const;
  // Its room is coming free, and will not be kept for a successor.
  bool is_leaving(Time now) const;
  bool is_to_be_replaced() const;
};

struct EndedPod {
  PodRef ref;
  std::string node;
  std::string gang;
  std::vector<std::string> owners;
  bool succeeded = false;
};

// Members without GPUs go first: a head or a launcher is never the one to leave out.
bool in_rank_order(const Pod* a, const Pod* b);

// Room kept for a member that is lost, or not yet created.
struct Vacancy {
  Allocation allocation;
  int stage = 0;
  std::optional<Rank> rank;  // Of the member that was lost.
  Time until;
};

struct Gang {
  // A gang that lacks members of a start goes first; then priority, then age.
  struct SortKey {
    bool is_new = true;
    std::int64_t minus_priority = 0;
    Time created;
    std::uint64_t arrival = 0;
    auto operator<=>(const SortKey&) const = default;
  };

  std::string key;
  std::string name;  // Empty for a lone pod.
  SortKey sort_key;
  std::vector<Pod*> members;
  std::string controller;
  Time last_joined;
  Time last_passed;

  PermitGate gate;
  int needed = 0;                       // By the gate.
  std::set<std::string> partial_binds;  // By id. One that was to mend another can break too.
  Time undo_at = kNever;
  std::vector<Vacancy> vacancies;

  QueueId queue = kNoQueue;
  std::string queue_name;
  std::string queue_problem;  // Why it may use none.
  bool non_preemptible = false;
  Charge kept;             // For its vacancies, and the room that it is clearing.
  bool is_fenced = false;  // At its last turn it had to leave the reserved room alone.

  std::uint64_t roster = 0;  // Rises when its members change.
  std::optional<Preemption> preemption;
  std::optional<std::uint64_t> evicted_in_vain_at;  // The roster then.
  int setbacks = 0;
  Time backs_off_until;
  Time lapsed_until;                          // Its reservation.
  std::optional<Refusal> preemption_blocker;  // Why it evicts no one.
  Time retry_at = kNever;                     // When time alone could change that.
  bool awaits_verdict = false;                // kube-scheduler's first, before it evicts.

  std::optional<Reason> reason;  // While it is too early to tell its members.
  Time review_at = kNever;
  Time reported_at;
  Time stands_until;  // Before this, a review could find something new only if the facts changed.

  QuotaScope scope() const { return {queue, non_preemptible}; }
  std::int32_t priority() const { return static_cast<std::int32_t>(-sort_key.minus_priority); }

  // When its oldest member was made. Those that succeeded long ago give it no seniority.
  Time oldest() const;

  // Until when it is left alone, in case the watch is about to show its owner.
  Time owner_expected_until() const;
};

// "gang ml/train" or "pod ml/eval".
std::string describe(const Gang& gang, const Pod& member);

}  // namespace weft
