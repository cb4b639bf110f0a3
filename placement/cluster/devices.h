// Which of a node's free GPUs a pod gets. Sets are ranked by, in this order:
//
//   1. the slowest link between any two of them, as a collective runs at that speed;
//   2. the bandwidth of all their links together;
//   3. the fewest NUMA nodes;
//   4. the nearest NICs;
//   5. what they leave: the most NVLink bandwidth among the remaining GPUs, then the most
//      bandwidth of any kind, then the most pairs that share a NUMA node;
//   6. the lowest indices.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "placement/model/locality.h"
#include "topology/topology.h"

namespace weft {

// Criteria 1 to 4 for one set. A single GPU has no links, and so 0 for both of the first two.
struct Wiring {
  int slowest_link = 0;
  int bandwidth = 0;
  int numa_nodes = 0;
  int nic_bandwidth = 0;

  bool operator==(const Wiring&) const = default;
};

struct DeviceChoice {
  GpuSet gpus;
  Wiring wiring;
};

// A topology cut down to the numbers that the choice depends on. Nodes of one model have equal
// ones.
struct WiringFacts {
  explicit WiringFacts(const Topology& topology);

  int link(GpuIndex a, GpuIndex b) const { return links[a * numa_peers.size() + b]; }
  Wiring measure(GpuSet gpus) const;

  std::vector<int> links;
  std::vector<GpuSet> nvlink_peers;  // Each GPU counts as its own peer, here and below.
  std::vector<GpuSet> numa_peers;    // GPUs of unknown NUMA node are one group.
  std::vector<int> nic_bandwidth;
  GpuSet numa_known;
  GpuSet near_a_nic;

  auto operator<=>(const WiringFacts&) const = default;
};

// Remembers its answers, so share one among the nodes that are wired alike. Not thread-safe.
class DeviceChooser {
 public:
  // Every set is weighed while there are no more than 16 GPUs can form. Past that, sets are grown
  // greedily from each GPU and the best is improved by swaps.
  static constexpr std::int64_t kMaxSetsWeighed = 12'870;

  explicit DeviceChooser(WiringFacts facts) : facts_(std::move(facts)) {}

  std::optional<DeviceChoice> choose(GpuSet free, int count, Locality required) const;

  // Whether `required` holds whichever `count` GPUs of `among` someone else picks.
  bool any_choice_meets(GpuSet among, int count, Locality required) const;

  const WiringFacts& facts() const { return facts_; }

 private:
  struct Question {
    GpuSet free;
    int count;
    Locality required;
    bool operator==(const Question&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Question& question) const noexcept;
  };

  std::optional<DeviceChoice> search(const Question& question) const;

  WiringFacts facts_;
  mutable std::unordered_map<Question, std::optional<DeviceChoice>, Hash> answers_;
};

}  // namespace weft
