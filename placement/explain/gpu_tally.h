// Counts a node's GPUs by their state, for metrics and for `weft top`.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "placement/search/request_mix.h"
#include "placement/state/reservations.h"

namespace weft {

// The four states are counted in GPUs, and add up to the total.
struct GpuTally {
  double allocated = 0;  // This includes holds, and reservations for gang members.
  double free = 0;
  double stranded = 0;  // These are idle, but most pods could not use them.
  double failed = 0;
  double watts = 0;      // The rated power of the allocated GPUs.
  double tainted = 0;    // The stranded GPUs whose node has a taint that keeps most pods out.
  double bypassing = 0;  // The allocated GPUs that another scheduler gave to a queue's namespace.

  double total() const { return allocated + free + stranded + failed; }
  GpuTally& operator+=(const GpuTally& more);
};

// It caches what it learns about the pods, so it must not outlive a change to the state.
class GpuCounter {
 public:
  GpuCounter(const State& state, const Reservations& reservations, const RequestMix& mix);

  GpuTally count(const Node& node);

 private:
  // Some of weft's GPU pods, which all have the same tolerations.
  struct Tolerant {
    const NodeRules* rules;
    std::int64_t pods;
  };

  std::int64_t count_allocated_parts(const Node& node) const;
  bool lacks_room_for_most(const Node& node) const;
  bool has_taint_against_most(const Node& node);
  bool keeps_most_out(const std::vector<Taint>& taints);
  bool is_usual(const Taint& taint) const;
  std::vector<Tolerant> group_by_tolerations() const;

  const State& state_;
  const RequestMix& mix_;
  std::map<NodeId, std::int64_t> reserved_parts_;
  std::map<NodeId, std::int64_t> bypassing_parts_;
  std::optional<std::vector<Tolerant>> tolerant_;
  std::map<std::vector<std::string>, bool> verdicts_;  // By the taints' keys, values and effects.
};

}  // namespace weft
