// What the scheduler remembers about one pod, which goes through these phases:
//
//   waiting -> held -> passed -> at_gate -> binding -> bound
//      ^________|________|_________|__________|   the hold ends, or the Binding fails
//
// From `held` on, the pod has an allocation in the cluster.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sparse.h"
#include "placement/cluster/node.h"
#include "placement/model/backoff.h"
#include "placement/model/pod_report.h"
#include "placement/protocol/loop_breaker.h"
#include "placement/protocol/pod_writer.h"
#include "placement/protocol/reporter.h"
#include "quota/accounts.h"
#include "quota/ledger.h"

namespace weft {

struct Gang;

enum class Phase : std::uint8_t {
  idle,     // The pod has a scheduling gate or is being deleted.
  waiting,  // The pod is in the scheduling queue.
  held,     // weft holds capacity for the pod and waits for kube-scheduler to call `filter`.
  passed,   // `filter` passed the held node, and weft waits for the call to `bind`.
  at_gate,  // `bind` was called, and the pod waits for the rest of its gang.
  binding,  // The Binding is being written.
  bound,
  succeeded,  // The pod is done, and still counts toward its gang's minimum.
};

// Why a pod is evicted.
struct EvictionCause {
  std::string reason;  // The reason and the text of the Event that the pod gets once it is evicted.
  std::string text;
  std::string for_gang;         // The key of the preemptor, if there is one.
  bool keeps_capacity = false;  // The pod's capacity will be reserved for its replacement.
  bool is_overrun = false;      // The pod has passed its runtime limit.
  WorkloadName preemptor;       // For the history. It is empty if there is none.
  std::string moves_to;         // If the pod is moved, the node for its replacement.
  bool is_idle = false;         // The pod is evicted because its job is idle.

  bool operator==(const EvictionCause&) const = default;
};

// How far the devices of a hold are on their way into the pod's ResourceClaims.
struct DeviceProgress {
  enum class Step : std::uint8_t {
    none,        // The pod takes no devices.
    unwritten,   // `filter` refuses the pod.
    writing,     // `filter` waits.
    written,     // `filter` passes the pod.
    to_confirm,  // `bind` has been called, and the claims are to be read again.
    confirming,
  };

  Step step = Step::none;
  bool is_allocated_by_weft = false;  // Rather than all left to kube-scheduler.
  bool has_been_written = false;
  bool has_binding_conditions = false;
  Time write_at = kNever;  // It is set once kube-scheduler has offered the held node.
  std::uint64_t hold = 0;  // A later hold has a higher number.

  bool is_to_be_written() const { return step == Step::unwritten || step == Step::writing; }
};

struct Pod {
  // A pod that outlives its end by this much is stuck, on a finalizer or a dead node.
  static constexpr Duration kOverdue = 1min;

  // Why the pod is left out of planning until its back-off ends.
  struct Pause {
    Refusal why;
    bool ends_on_an_offer = false;  // A call to `filter` ends the pause early.
  };

  struct Eviction {
    bool is_wanted = false;     // It is set from the moment the pod is chosen as a victim.
    bool ends_gang = false;     // Every other running member of its gang was a victim too.
    bool follows_gang = false;  // It is evicted as idle, and part of its gang has already been.
    Sparse<EvictionCause> cause;
    std::optional<Time> done_at;
  };

  struct Idle {
    Time since = kNever;  // All its GPUs have been idle since then. Utilization writes this.
    Time warned_at;
    Time due_at = kNever;  // Its job has been idle for longer than its queue allows since then.
    bool is_warned_of_eviction = false;

    bool is_first_victim() const { return due_at != kNever; }
  };

  // What Accounting has recorded for the pod.
  struct Entry {
    std::optional<NodeId> node;
    std::int32_t priority = 0;
    Charge charge;
    std::optional<Meter> meter;
    std::optional<Duration> runtime;
    Time ends_by;
    Time expected_end;  // The same, or sooner by its expected-runtime.
    bool has_gpus = false;
    bool is_stuck = false;
  };

  // State writes these.
  PodSpec spec;
  SharedProfile profile;
  std::uint64_t arrival = 0;  // Pods and gangs are numbered together, in the order they were seen.
  Time seen_at;
  Time ungated_at;       // kube-scheduler has not tried the pod before this time.
  Gang* gang = nullptr;  // Null for another scheduler's pod, and for a lone pod that is bound.
  std::optional<Allocation> allocation;
  Entry entry;
  bool is_counted_as_replica = false;
  bool in_whole_start = false;  // The pod's gang reached its minimum with this pod.

  // PodReconciler and Binder write these.
  Phase phase = Phase::idle;
  int volume_failures = 0;  // How often kube-scheduler has given up early on this hold's volumes.
  Time since;               // When the pod was held, passed `filter` or reached the gate.
  Time nominate_at = kNever;
  std::string admitted_to;     // The queue that the hold is charged to.
  std::optional<Ticket> call;  // The call to `bind` that waits for an answer.
  Boxed<Terms> granted;        // The terms in the Binding that is being written.
  Boxed<Pause> pause;
  Backoff pause_backoff;
  std::vector<NodeId> rejected;  // Nodes that kube-scheduler's own filters rejected.
  Backoff rejection_backoff;
  std::optional<std::vector<NodeId>> offered;  // The nodes that it offered with the last rejection.
  PodWriter writer;
  LoopBreaker loop_breaker;
  DeviceProgress devices;  // ClaimReconciler writes this too.

  // Preempt writes this.
  bool has_reclaimed = false;  // Pods of another queue were evicted for it.

  // Evictor writes these.
  Eviction eviction;
  Time refused_until;  // The API server refused an eviction, and is expected to until then.
  int refusals = 0;

  // RuntimeLimit writes these.
  Time runtime_check_at;
  bool runtime_warning_sent = false;

  Idle idle;                 // IdleJobs writes this.
  MeasuredTotals in_ledger;  // Utilization writes this.

  // These keep Events from being repeated.
  Reporter reporter;
  bool edit_reported = false;
  GpuSet failures_reported;

  Time timer_at = kNever;  // TimerQueue writes this.

  const std::string& uid() const { return spec.ref.uid; }
  const Membership& membership() const { return spec.membership; }

  // A member has the priority of its gang.
  std::int32_t priority() const;

  bool waits() const { return phase == Phase::waiting; }
  bool holds() const { return phase >= Phase::held && phase <= Phase::at_gate; }
  // False for a Binding that a previous run may have sent, which counts toward no gang's minimum.
  bool is_being_bound() const { return phase == Phase::binding && writer.has_decision(); }
  bool runs() const { return phase == Phase::bound && !spec.terminating && !is_victim(); }
  bool is_victim() const { return eviction.is_wanted; }
  bool is_evicted() const { return eviction.done_at.has_value(); }
  // Whether kube-scheduler waits between `filter` and `bind`, for a volume or for a device.
  bool is_provisioned_before_bind() const {
    return membership().binds_volumes || (holds() && devices.has_binding_conditions);
  }
  // Whether weft leaves some claim of the pod to kube-scheduler, and so cannot tell what would fit.
  bool has_delegated_claim() const {
    return spec.request.claims && !spec.request.claims->delegation().empty();
  }
  bool is_victim_of(const Gang& preemptor) const;
  // Whether any waiting gang may evict it, whatever their queues and priorities.
  bool is_first_victim() const { return spec.terms.scavenger || idle.is_first_victim(); }

  // The fewest GPUs that the request could come to, on any node.
  double gpus_asked() const {
    return to_gpus(least_gpu_parts(spec.request.resources, spec.request.isolation));
  }
  // Why the pod waits.
  Reason reason() const;
  // Decides when the held node is written as the pod's nominated node.
  void plan_nomination(Parked parked, Time now);

  // The pod's runtime limit, if it were bound in `queue`.
  std::optional<Duration> runtime_in(const QueueSpec& queue) const;
  // The lesser of that and its expected-runtime.
  std::optional<Duration> stated_runtime_in(const QueueSpec& queue) const;
  // Whether its key says so, or else its queue's default.
  bool asks_to_be_movable_in(const QueueSpec& queue) const;
  // Whether it may be evicted so that its replacement starts on another node.
  bool is_movable_in(const QueueSpec& queue) const;
  // The latest time at which the pod frees its capacity, or kNever if the pod is overdue.
  Time ends_by(Time now) const;
  // Whether the pod is terminating long past its grace period.
  bool is_stuck(Time now) const { return spec.terminating && ends_by(now) == kNever; }
  // How long its containers have run, which is the work that an eviction loses.
  Duration time_run(Time now) const;
  // Whether the pod's capacity is about to be free, rather than reserved for a replacement.
  bool is_leaving(Time now) const;
  bool is_to_be_replaced() const;
};

// One of weft's pods that has finished and still exists.
struct EndedPod {
  PodRef ref;
  std::string node;
  std::string gang;
  std::vector<std::string> owners;
  bool succeeded = false;
};

// Members without GPUs sort first, so that a head or a launcher is never the one left out.
bool in_rank_order(const Pod* a, const Pod* b);

}  // namespace weft
