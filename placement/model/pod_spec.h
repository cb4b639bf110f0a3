// A pod as the API server last showed it, cut down to what scheduling needs.
#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "placement/model/membership.h"
#include "placement/model/request.h"
#include "placement/model/terms.h"

namespace weft {

struct PodRef {
  std::string uid;  // Its identity: a name can come back as another pod.
  std::string ns;
  std::string name;

  std::string path() const { return ns + '/' + name; }
  bool operator==(const PodRef&) const = default;
};

// Why kube-scheduler last set a pod aside, which decides what can wake it.
enum class Parked : std::uint8_t {
  no,
  by_weft,  // Any change to the pod wakes it.
  in_tree,  // By kube-scheduler's own filters: only a change that they care about does.
};

struct PodSpec {
  PodRef ref;
  std::string version;  // Opaque; it changes with every write.
  bool ours = true;     // It names this scheduler.
  bool gated = false;
  bool is_starting = false;  // Bound, and still Pending.
  bool terminating = false;
  bool finished = false;
  bool succeeded = false;
  std::int32_t priority = 0;
  bool may_preempt = true;
  Duration grace = 30s;
  std::optional<Time> gone_by;  // Once it is terminating.
  Time created;
  Request request;
  Membership membership;
  Terms terms;
  std::string invalid;  // What is wrong with its keys.

  std::string nominated_node;
  Parked parked = Parked::no;
  bool is_hopeless = false;  // kube-scheduler refuses it for something that room would not mend.
  std::optional<PreemptionRecord> preemption_record;

  std::string node;                                     // Where it is bound.
  GpuSet gpus;                                          // From its Binding.
  std::map<std::string, std::vector<GpuIndex>> slices;  // Likewise.
  std::vector<std::string> claimed_devices;             // Whole GPUs, by their names in DRA.
  std::string start_id;     // Likewise: the UID of the member that its start bound last.
  bool has_answer = false;  // It carries annotations that a Binding writes, perhaps copied ones.
};

}  // namespace weft
