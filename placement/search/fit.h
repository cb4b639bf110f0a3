// Filters and scores one node for one request: whether it fits, on which GPUs, and at what cost.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "placement/cluster/cluster.h"
#include "placement/model/request.h"
#include "placement/search/fragmentation_cost.h"
#include "placement/search/slice_allocator.h"

namespace weft {

// Why a request does not fit on a node. Obstacles are checked in this order, from the most
// permanent to the most temporary.
enum class Obstacle : std::uint8_t {
  outside_pool,
  not_selected,
  isolation,
  no_such_devices,
  spot,
  cordon,
  taint,
  mig_reconfiguring,
  gpus,
  cpu,
  memory,
  pod_count,
  other_resource,
  host_port,
  devices,
  slices,
  wiring,
  none,
};

Obstacle find_obstacle(const Node& node, const Request& request);
// Whether the request asks for a device plugin's GPUs, and the node offers its own only to claims.
bool is_closed_to_plain_gpus(const Node& node, const Request& request);

// Whether the request may use the node, and would fit on it if it were empty.
bool could_ever_hold(const Node& node, const Request& request);
// Whether a node that passes `could_ever_hold` could meet the request's locality if it were empty.
bool could_ever_meet_locality(const Node& node, const Request& request);

// Whether an earlier allocation for `request` could be made again. The caller must release it
// first.
bool can_allocate(const Node& node, const Request& request, const Allocation& allocation);

// How many pods with this request fit on the node, up to `limit`: now, or if the node were empty.
int count_slots(const Node& node, const Request& request, int limit);
int count_slots_if_empty(const Node& node, const Request& request, int limit);

// Whether the capacity of a released allocation is still free.
bool is_still_free(const Node& node, const Allocation& allocation);

// How far a node is from the pod's soft preferences. Fields are compared in order, and lower is
// better.
struct UnmetPreferences {
  int unmet_preferences = 0;
  std::int64_t pod_penalty = 0;  // From PodFilter::penalty, which NodeScorer leaves to its caller.
  bool wrong_spot = false;
  int soft_taints = 0;
  int fallbacks = 0;  // In its claims' prioritized lists, which only NodeScorer knows.

  auto operator<=>(const UnmetPreferences&) const = default;
};
UnmetPreferences unmet_preferences(const Node& node, const Request& request);

// The cost of placing a pod on a node. Fields are compared in order, and lower is better. The pod's
// preferences come first, then the GPU links that limit its speed, then bin packing. NUMA nodes and
// NICs only break ties between nodes, since using an empty node for a nearer NIC costs the cluster
// more than the pod gains.
struct Cost {
  UnmetPreferences wishes;
  int minus_slowest_link = 0;
  int minus_bandwidth = 0;
  int whole_cards = 0;
  std::int64_t slices_left = 0;  // The GPU parts left free on the cards of the pod's slices.
  std::int64_t newly_stranded = 0;
  std::int64_t share_left = 0;  // The GPU parts left free on the card of the pod's share.
  std::int64_t gpus_left = 0;
  int numa_nodes = 0;
  int minus_nic_bandwidth = 0;
  // Prefers nodes that stay busy longer, so that a node that is about to empty can do so.
  Duration minus_busy_until{};
  std::int64_t cpu_left = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Fit {
  NodeId node{};
  GpuSet gpus;
  Cost cost;
  Slices slices;
  DeviceAllocator::Selection devices;

  Allocation allocation_for(const Cluster& cluster, const Request& request,
                            SharedProfile pod) const;
};

// Scores nodes for one request. The constructor's arguments must outlive it.
class NodeScorer {
 public:
  NodeScorer(const Cluster& cluster, const FragmentationCost& fragmentation, const Request& request)
      : cluster_(cluster), fragmentation_(fragmentation), request_(request) {}

  std::optional<Fit> score(NodeId id) const;

  // Ties are broken by node name, so that the result does not depend on the order in which nodes
  // were seen.
  bool is_better(const Fit& one, const Fit& other) const;
  // Whether they differ only in what DomainCost may override.
  bool fit_equally_well(const Fit& one, const Fit& other) const;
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
