// A pod as the API server last reported it, reduced to the fields that scheduling needs.
#pragma once

#include <cstdint>
#include <string>

#include "base/boxed.h"
#include "base/sparse.h"
#include "base/time.h"
#include "placement/model/membership.h"
#include "placement/model/pod_rules.h"
#include "placement/model/request.h"
#include "placement/model/scale_up.h"
#include "placement/model/terms.h"

namespace weft {

struct PodRef {
  std::string uid;  // Identifies the pod. A name does not, since a later pod can reuse it.
  std::string ns;
  std::string name;

  std::string path() const { return ns + '/' + name; }
  bool operator==(const PodRef&) const = default;
};

// Why kube-scheduler last marked a pod unschedulable. This decides which changes make it retry the
// pod.
enum class Parked : std::uint8_t {
  no,
  by_weft,  // weft rejected the pod. Any change to the pod triggers a retry.
  // kube-scheduler's own filters rejected it. Only a change that they watch triggers a retry.
  in_tree,
};

// Who else stops a pod, according to its DisruptionTarget condition.
enum class Disruption : std::uint8_t {
  none,
  scheduler,
  eviction_api,
  taint_manager,
  pod_gc,
  kubelet
};

struct PodSpec {
  PodRef ref;
  std::string version;  // The resourceVersion. It is opaque, and changes with every write.
  bool ours = true;     // The pod's schedulerName is this scheduler's.
  bool gated = false;   // It has a scheduling gate other than weft's own.
  bool awaits_admission = false;  // It has the gate that weft removes once the pod can start.
  bool is_starting = false;       // The pod is bound, and its phase is still Pending.
  bool terminating = false;
  bool finished = false;
  bool succeeded = false;
  std::int32_t priority = 0;
  bool may_preempt = true;
  bool is_unready = false;         // Its Ready condition is false.
  bool is_counted_by_job = false;  // A Job would count the pod's deletion as a failure.
  Duration grace = 30s;
  std::optional<Time> gone_by;  // For a terminating pod, the time by which it should be gone.
  Time created;
  // When its containers started: kNever if none is running, and zero if its status does not say.
  Time running_since;
  Request request;
  Sparse<std::vector<ClaimRef>> claims;  // The scheduler adds what they ask for to `request`.
  Sparse<PodRules> pod_rules;
  Membership membership;
  Terms terms;
  std::string invalid;  // The validation error in the pod's labels or annotations, if any.

  std::string nominated_node;
  Sparse<ScaleUpMark> scale_up;
  Parked parked = Parked::no;
  Disruption disruption = Disruption::none;
  Boxed<PreemptionRecord> preemption_record;

  std::string node;  // The node that the pod is bound to.
  GpuSet gpus;       // The GPUs that the pod's Binding recorded.
  // The slices that the pod's Binding recorded.
  std::map<std::string, std::vector<GpuIndex>> slices;
  // The devices of a bound pod's ResourceClaims, which the scheduler fills in.
  Sparse<ClaimedDevices> devices;
  // Recorded by the pod's Binding: the UID of the member that was to bind last when its gang
  // started.
  std::string start_id;
  // The pod carries annotations that a Binding writes. They may have been copied from another pod.
  bool has_binding_annotations = false;
  // Its PodScheduled condition, which its owner cannot write, confirms `terms.bound_at`.
  bool is_start_confirmed = false;
};

}  // namespace weft
