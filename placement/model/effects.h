// The side effects that the scheduler asks its caller to perform. The scheduler itself does no I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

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

  PodRef pod;
  std::variant<Nominate, Touch, Bind, Ungate, Evict, RecordPreemption> action;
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
  // The resulting pod, after a successful Nominate, Touch, Ungate or RecordPreemption.
  std::optional<PodSpec> pod;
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

// Protects a node from the cluster autoscaler's scale-down (`keeps`), or removes that protection.
// There is no reply: the node watch shows the result.
struct NodeMark {
  std::string node;
  bool keeps = false;
};

// Asks NVIDIA's MIG manager to apply a layout to a node.
struct MigReconfigure {
  std::string node;
  std::string layout;
  Time at;
};

using Effect = std::variant<PodWrite, BindAnswer, Event, NodeMark, MigReconfigure>;

}  // namespace weft
