// The names that weft reads and writes on Kubernetes objects.
#pragma once

#include <string_view>

namespace weft::keys {

inline constexpr std::string_view kPrefix = "weft.scheduler/";

// Keys that a pod's author sets. The keys that define a gang are in codec/workloads/conventions.h.
inline constexpr std::string_view kRequireLocality = "weft.scheduler/require-locality";

// Annotations that weft writes on a pod.
inline constexpr std::string_view kFormat = "weft.scheduler/format";
inline constexpr std::string_view kGpus = "weft.scheduler/gpus";
inline constexpr std::string_view kNics = "weft.scheduler/nics";
inline constexpr std::string_view kNuma = "weft.scheduler/numa";
inline constexpr std::string_view kSlices = "weft.scheduler/slices";
inline constexpr std::string_view kBoundGang = "weft.scheduler/bound-gang";
inline constexpr std::string_view kStart = "weft.scheduler/start";
inline constexpr std::string_view kTouched = "weft.scheduler/touched";
inline constexpr std::string_view kAdmissionGate =
    "weft.scheduler/admission";  // A scheduling gate.
inline constexpr std::string_view kBoundQueue = "weft.scheduler/bound-queue";
inline constexpr std::string_view kBoundAt = "weft.scheduler/bound-at";
inline constexpr std::string_view kBoundRuntime = "weft.scheduler/bound-runtime";
inline constexpr std::string_view kBoundCostCenter = "weft.scheduler/bound-cost-center";
inline constexpr std::string_view kBoundPreemptible = "weft.scheduler/bound-preemptible";
// weft has taken kJobTracking off the pod to evict it, and puts it back unless the pod is evicted.
inline constexpr std::string_view kUntracked = "weft.scheduler/untracked";
// weft has hidden the pod from Cluster Autoscaler. The value is the pod's own scale-up delay.
inline constexpr std::string_view kHidden = "weft.scheduler/hidden";
// The finalizer without which the Job controller does not count a pod as failed.
inline constexpr std::string_view kJobTracking = "batch.kubernetes.io/job-tracking";
// The type of the pod condition that stores a PreemptionRecord.
inline constexpr std::string_view kPreemptionCondition = "weft.scheduler/RoomClaimed";

// Keys that weft writes on a pod's owner: an annotation, and a label for a job that weft will
// resume.
inline constexpr std::string_view kRuntimeExceeded = "weft.scheduler/runtime-exceeded";
inline constexpr std::string_view kSuspended = "weft.scheduler/suspended";

// The name of the weft that allocates a ResourceClaim, or that has created a request for capacity.
inline constexpr std::string_view kAllocatedBy = "weft.scheduler/allocated-by";
inline constexpr std::string_view kRequestedBy = "weft.scheduler/requested-by";

// Keys on nodes and ConfigMaps.
inline constexpr std::string_view kTopology = "weft.scheduler/topology";
inline constexpr std::string_view kHeld = "weft.scheduler/held";
inline constexpr std::string_view kReconfiguredAt = "weft.scheduler/recut-at";
inline constexpr std::string_view kMigChange = "weft.scheduler/recut";
inline constexpr std::string_view kUtilization = "weft.scheduler/utilization";
inline constexpr std::string_view kUtilizationRequest = "weft.scheduler/utilization-requested";
// An administrator sets this, and the agent removes it once it has forgotten its GPUs' faults.
inline constexpr std::string_view kClearFaults = "weft.scheduler/clear-faults";
inline constexpr std::string_view kConfig = "weft.scheduler/config";
inline constexpr std::string_view kHistory = "weft.scheduler/history";
inline constexpr std::string_view kLedger = "weft.scheduler/ledger";
// Marks a node on which weft, rather than someone else, set kNoScaleDown.
inline constexpr std::string_view kGangRecovery = "weft.scheduler/kept-room";
inline constexpr std::string_view kNoScaleDown =
    "cluster-autoscaler.kubernetes.io/scale-down-disabled";
// The same two for Karpenter.
inline constexpr std::string_view kKeptFromKarpenter = "weft.scheduler/kept-from-karpenter";
inline constexpr std::string_view kDoNotDisrupt = "karpenter.sh/do-not-disrupt";

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kAmdGpu = "amd.com/gpu";

// The prefix of every message that weft gives to kube-scheduler, so that a pod's PodScheduled
// condition shows whether weft rejected it.
inline constexpr std::string_view kSignature = "weft: ";

}  // namespace weft::keys
