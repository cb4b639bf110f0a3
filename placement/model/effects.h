// What the scheduler wants done. It does none of it itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "placement/model/pod_spec.h"

namespace weft {

// Names one waiting call to bind.
enum class Ticket : std::uint64_t {};

// What a Binding records.
struct Decision {
  std::string node;
  GpuSet gpus;
  std::vector<int> numa_nodes;
  std::vector<std::string> nics;
  std::string gang;
  std::string start_id;
  Terms terms;
  std::string slices;      // As a Holding spells them.
  bool overwrite = false;  // Write the empty answers too, over those that the pod carries.

  // Not recorded, but counted.
  Duration waited{};
  std::string_view locality;  // These as placement/cluster/span.h names them.
  std::string span;           // Only for the member that completes a start.
};

// Each is answered by exactly one WriteResult. A pod has one in flight at most.
struct PodWrite {
  // Sets the nominated node, or clears it.
  struct Nominate {
    std::string node;
  };
  // Changes an annotation, which wakes the pod and gives it a new version. Where the change is
  // refused, the pod is read instead.
  struct Touch {};
  // Succeeds only while the pod is at `version`.
  struct Bind {
    Decision decision;
    std::string version;
  };
  struct Evict {};
  // Stores the claim in the pod's status, where its author cannot forge one; or removes it.
  struct RecordPreemption {
    std::optional<PreemptionRecord> record;
  };

  PodRef pod;
  std::variant<Nominate, Touch, Bind, Evict, RecordPreemption> action;

  // For rehearsals and simulations: what the API server makes of a nomination or a Binding.
  void apply_to(PodSpec& spec) const;
};

struct WriteResult {
  enum class Outcome : std::uint8_t {
    done,
    gone,     // The pod no longer exists.
    refused,  // The write certainly did not happen.
    unclear,  // A conflict, a time-out or a server's error: only the pod can tell.
  };

  std::string uid;
  Outcome outcome = Outcome::done;
  std::string error;
  std::optional<PodSpec> pod;  // After a Nominate, a Touch or a RecordPreemption that is done.
};

struct BindAnswer {
  Ticket ticket{};
  std::string error;  // Empty: bound.
};

// Becomes an Event.
struct Event {
  enum class About : std::uint8_t { pod, node, config_map };

  About about = About::pod;
  std::string ns;
  std::string name;
  std::string uid;
  bool warning = true;
  std::string reason;
  std::string text;
  // Whether it tells of a decision.
  enum class Tells : std::uint8_t { news, why_it_waits, of_its_eviction } tells = Tells::news;
};

// Keeps the cluster autoscaler from removing a node, or lets it again. The watch is the answer.
struct NodeMark {
  std::string node;
  bool keeps = false;
};

// Asks the MIG manager for a layout.
struct MigReconfigure {
  std::string node;
  std::string layout;
  Time at;
};

using Effect = std::variant<PodWrite, BindAnswer, Event, NodeMark, MigReconfigure>;

}  // namespace weft
