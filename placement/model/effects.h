// The side effects that the scheduler asks its caller to perform. The scheduler itself does no I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "placement/model/mig_change.h"
#include "placement/model/pod_spec.h"

namespace weft {

// Identifies one bind call from kube-scheduler that is waiting for its response.
enum class Ticket : std::uint64_t {};

// The placement decision that a Binding records in the pod's annotations.
struct Decision {
  std::string node;
  GpuSet gpus;
  std::vector<int> numa_nodes;
  std::vector<std::string> nics;
  std::string gang;
  std::string start_id;
  Terms terms;
  std::string slices;  // In the format of Holding::slices_text.
  // Also write the empty values, to overwrite annotations that the pod already carries.
  bool overwrite = false;

  // The remaining fields are only for metrics, and are not written to the pod.
  Duration waited{};
  std::string_view locality;  // A result of name_locality in placement/cluster/span.h.
  // A result of name_span. It is set only for the member that completes a gang's start.
  std::string span;
  std::string job;  // See Membership::job.
};

// One write to a pod through the API server. The caller must answer each write with exactly one
// WriteResult. At most one write is in flight for a pod.
struct PodWrite {
  // Sets the pod's nominated node, or clears it if `node` is empty.
  struct Nominate {
    std::string node;
  };
  // Changes an annotation, which makes kube-scheduler retry the pod and gives the pod a new
  // resourceVersion. If the API server rejects the change, the caller reads the pod instead.
  struct Touch {};
  // Creates the Binding. It succeeds only while the pod's resourceVersion is `version`.
  struct Bind {
    Decision decision;
    std::string version;
  };
  // Removes the scheduling gate weft.scheduler/admission.
  struct Ungate {};
  struct Evict {
    Sparse<Ownership> owner;
    // The pod has passed its runtime limit, so its task must not start again. Any other eviction
    // must cost the owner none of its retries.
    bool is_overrun = false;
    bool is_counted_by_job = false;
    bool ends_gang = false;  // Every bound member of the pod's gang is a victim.
  };
  // Stores the record in the pod's status, where the pod's author cannot forge it. An empty
  // `record` removes the stored one.
  struct RecordPreemption {
    std::optional<PreemptionRecord> record;
  };

  struct MarkForScaleUp {
    ScaleUpMark mark;
  };

  PodRef pod;
  std::variant<Nominate, Touch, Bind, Ungate, Evict, RecordPreemption, MarkForScaleUp> action;
};

struct WriteResult {
  enum class Outcome : std::uint8_t {
    done,
    gone,     // The pod no longer exists.
    refused,  // The write certainly did not happen.
    // A conflict, a timeout or a server error. Only the pod's state shows whether the write
    // happened.
    unclear,
  };

  std::string uid;
  Outcome outcome = Outcome::done;
  std::string error;
  // The resulting pod, after a successful write other than Bind and Evict.
  std::optional<PodSpec> pod;
};

// One write to a ResourceClaim, which succeeds only while the claim has `version`. The caller must
// answer each with exactly one ClaimResult. At most one is in flight for a claim.
struct ClaimWrite {
  // Sets or removes weft's annotation, together with the claim's finalizers.
  struct Mark {
    bool is_marked = false;
    std::vector<std::string> finalizers;
  };
  // Allocates the claim, and reserves it for the pod. The caller gives each share its id.
  struct Allocate {
    struct Device {
      dra::DeviceResult result;
      std::shared_ptr<const dra::Device> device;
      std::string tolerations_json;
    };

    PodRef pod;
    std::string node;
    std::vector<Device> devices;
    std::vector<dra::DeviceConfig> configs;
  };
  // Clears the allocation and the reservations.
  struct Deallocate {};
  struct Read {};
  using Action = std::variant<Mark, Allocate, Deallocate, Read>;

  PodRef ref;  // Of the claim.
  std::int64_t version = 0;
  Action action;
};

struct ClaimResult {
  PodRef ref;
  WriteResult::Outcome outcome = WriteResult::Outcome::done;
  std::string error;
  // The claim as it is now. After a write that has failed, the caller tries to read it.
  std::optional<ResourceClaim> claim;
};

struct BindAnswer {
  Ticket ticket{};
  std::string error;  // Empty if the pod was bound.
};

// A Kubernetes Event to publish.
struct Event {
  enum class About : std::uint8_t { pod, node, config_map, owner };

  About about = About::pod;
  std::string ns;
  std::string name;
  std::string uid;
  bool warning = true;
  std::string reason;
  std::string text;
  // Whether the Event explains why a pod waits, explains its eviction, or is neither (`news`). Only
  // the first two go into the journal of decisions.
  enum class Tells : std::uint8_t { news, why_it_waits, of_its_eviction } tells = Tells::news;
  // These are set for an Event about a pod's owner.
  std::string api_version;
  std::string kind;
  std::string job;  // For the journal: see Membership::job.
};

// Protects a node from one autoscaler's scale-down (`keeps`), or removes that protection.
// There is no reply: the node watch shows the result.
struct NodeMark {
  std::string node;
  bool keeps = false;
  Downscaler from = Downscaler::cluster_autoscaler;
};

// Creates or deletes a request for capacity. There is no reply: the watch shows the result.
struct CapacityWrite {
  CapacityRequest request;
  bool is_deletion = false;
};

// Asks NVIDIA's MIG manager to apply a layout to a node.
struct MigReconfigure {
  std::string node;
  std::string layout;
  Time at;
  MigChange change;
};

// Asks a node's agent for a fresh UtilizationReport.
struct UtilizationRequest {
  std::string node;
  Time at;
};

using Effect = std::variant<PodWrite, BindAnswer, Event, NodeMark, MigReconfigure, ClaimWrite,
                            CapacityWrite, UtilizationRequest>;

}  // namespace weft
