// One request against one node: whether it fits, on which GPUs, and at what cost.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "placement/cluster/cluster.h"
#include "placement/model/request.h"
#include "placement/search/fragmentation_cost.h"
#include "placement/search/slice_allocator.h"

namespace weft {

// From the most lasting to the most fleeting, which is the order in which they are looked for.
enum class Obstacle : std::uint8_t {
  outside_pool,
  not_selected,
  isolation,
  spot,
  cordon,
  taint,
  being_cut,
  gpus,
  cpu,
  memory,
  pod_count,
  other_resource,
  host_port,
  slices,
  wiring,
  none,
};

Obstacle find_obstacle(const Node& node, const Request& request);

// Whether the node is one that the request asks for, and large enough once emptied.
bool could_ever_hold(const Node& node, const Request& request);
// For such a node.
bool could_ever_meet_locality(const Node& node, const Request& request);

// Whether a claim made earlier for `request` could be made again. It must be released first.
bool can_allocate(const Node& node, const Request& request, const Allocation& allocation);

// How many pods of this request the node could take, up to `limit`: now, and once emptied.
int count_slots(const Node& node, const Request& request, int limit);
int count_slots_if_empty(const Node& node, const Request& request, int limit);

// Whether room that was released is still there to be taken back.
bool is_still_free(const Node& node, const Allocation& allocation);

// How far a node is from what the pod would like. Lower is better, member by member.
struct Wishes {
  int unmet_preferences = 0;
  bool wrong_spot = false;
  int soft_taints = 0;

  auto operator<=>(const Wishes&) const = default;
};
Wishes unmet_wishes(const Node& node, const Request& request);

// Lower is better, member by member. The pod's own wishes come first, then the links that bound
// its speed, then packing. NUMA nodes and NICs only break ties between nodes, since breaking into
// an empty node for a nearer NIC costs the cluster more than it gives the pod.
struct Cost {
  Wishes wishes;
  int minus_slowest_link = 0;
  int minus_bandwidth = 0;
  int whole_cards = 0;
  std::int64_t slices_left = 0;  // On the cards of its slices, in parts.
  std::int64_t newly_stranded = 0;
  std::int64_t share_left = 0;  // On the card of its share, in parts.
  std::int64_t gpus_left = 0;
  int numa_nodes = 0;
  int minus_nic_bandwidth = 0;
  Duration minus_busy_until{};  // So that a node which is about to empty is left to do so.
  std::int64_t cpu_left = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Fit {
  NodeId node{};
  GpuSet gpus;
  Cost cost;
  Slices slices;

  Allocation allocation_for(const Request& request) const {
    return {node, request.resources, gpus, request.ports, slices};
  }
};

// Weighs nodes for one request. It borrows its arguments.
class NodeScorer {
 public:
  NodeScorer(const Cluster& cluster, const FragmentationCost& fragmentation, const Request& request)
      : cluster_(cluster), fragmentation_(fragmentation), request_(request) {}

  std::optional<Fit> score(NodeId id) const;

  // Ties go to the first name, so that the order in which nodes were seen plays no part.
  bool is_better(const Fit& one, const Fit& other) const;
  void keep_better(std::optional<Fit>& best, std::optional<Fit> other) const {
    if (other && (!best || is_better(*other, *best))) best = std::move(other);
  }

  const Cluster& cluster() const { return cluster_; }
  const FragmentationCost& fragmentation() const { return fragmentation_; }
  const Request& request() const { return request_; }

 private:
  const Cluster& cluster_;
  const FragmentationCost& fragmentation_;
  const Request& request_;
};

}  // namespace weft
