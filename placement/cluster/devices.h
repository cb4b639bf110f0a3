// Chooses which of a node's free GPUs a pod gets. Sets of GPUs are ranked by, in this order:
//
//   1. the slowest link between any two of them, since a collective operation runs at that speed;
//   2. the bandwidth of all their links together;
//   3. the fewest NUMA nodes;
//   4. the nearest NICs;
//   5. the GPUs that remain free: the most NVLink bandwidth among them, then the most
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

// The values of criteria 1 to 4 for one set. A single GPU has no links, so its first two values are
// 0.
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

// A topology reduced to the numbers that the choice of GPUs depends on. Nodes of the same hardware
// model have equal WiringFacts.
struct WiringFacts {
  explicit WiringFacts(const Topology& topology);

  int link(GpuIndex a, GpuIndex b) const { return links[a * numa_peers.size() + b]; }
  Wiring measure(GpuSet gpus) const;

  std::vector<int> links;
  std::vector<GpuSet> nvlink_peers;  // Each GPU counts as its own peer, here and in `numa_peers`.
  std::vector<GpuSet> numa_peers;    // GPUs whose NUMA node is unknown form one group.
  std::vector<int> nic_bandwidth;
  GpuSet numa_known;
  GpuSet near_a_nic;

  auto operator<=>(const WiringFacts&) const = default;
};

// Caches its results, so nodes with equal WiringFacts should share one instance. Not thread-safe.
class DeviceChooser {
 public:
  // The search is exhaustive up to this many candidate sets, which is the most that 16 GPUs can
  // form. Above that, a set is grown greedily from each GPU, and the best one is improved by swaps.
  static constexpr std::int64_t kMaxSetsWeighed = 12'870;

  explicit DeviceChooser(WiringFacts facts) : facts_(std::move(facts)) {}

  std::optional<DeviceChoice> choose(GpuSet free, int count, Locality required) const;

  // Whether `required` is met by every choice of `count` GPUs from `among`. This matters when
  // something other than weft picks the GPUs.
  bool any_choice_meets(GpuSet among, int count, Locality required) const;

  const WiringFacts& facts() const { return facts_; }

 private:
  struct Query {
    GpuSet free;
    int count;
    Locality required;
    bool operator==(const Query&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Query& query) const noexcept;
  };

  std::optional<DeviceChoice> search(const Query& query) const;

  WiringFacts facts_;
  mutable std::unordered_map<Query, std::optional<DeviceChoice>, Hash> cache_;
};

}  // namespace weft
