// One node: its state in Kubernetes, and what has been allocated on it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/cluster/device_allocator.h"
#include "placement/cluster/devices.h"
#include "placement/cluster/sharing.h"
#include "placement/model/mig_change.h"
#include "placement/model/pod_profile.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"
#include "placement/model/settings.h"
#include "placement/model/utilization.h"

namespace weft {

enum class NodeId : std::uint32_t {};

// Who, if anyone, has disabled an autoscaler's scale-down for a node.
enum class ScaleDownMark : std::uint8_t { none, ours, theirs };

struct NodeSpec {
  std::string name;
  std::string uid;
  Labels labels;
  std::vector<Taint> taints;  // A cordon is included, as kCordonTaint.
  bool spot = false;
  Resources allocatable;
  GpuVendor vendor = GpuVendor::nvidia;
  std::int64_t gpu_capacity = 0;  // Includes unhealthy GPUs, which `allocatable` leaves out.
  std::optional<Topology> topology;
  std::string topology_error;  // Why the topology that the node publishes could not be parsed.
  ScaleDownMark mark = ScaleDownMark::none;
  ScaleDownMark karpenter_mark = ScaleDownMark::none;
  // The devices that the node's agent reports, by pod UID. They override the pods' Bindings.
  std::map<std::string, Holding> holdings;
  Boxed<dra::Inventory>
      inventory;  // The devices that DRA drivers publish, which the scheduler fills in.
  Time created;
  Time reconfigured_at;
  Sparse<MigChange> mig_change;
  bool awaits_mig_layout = false;
  // The scheduler hands this to Utilization, so that a new report is no change of the node.
  Boxed<UtilizationReport> utilization;

  bool operator==(const NodeSpec&) const = default;
};

// The topology that weft uses for a node. If it is a fallback, `problem` explains why to the
// administrator.
struct ResolvedTopology {
  Topology topology;
  std::string problem;
};
// Returns the node's own topology, or else that of the first matching profile, or else null.
const Topology* find_topology(const NodeSpec& spec, const Settings& settings);

// The name of the node's GPU model: by the vendor's label, else `model`, else by GKE's label.
std::string find_product(const NodeSpec& spec, const std::string& model);

ResolvedTopology resolve_topology(const NodeSpec& spec, const Topology* stated,
                                  std::int64_t capacity);

// The capacity that one pod occupies on a node, whether the pod is held or bound.
struct Allocation {
  NodeId node{};
  Resources resources;
  // Empty if another scheduler placed the pod, in which case only the GPU count is known.
  GpuSet gpus;
  std::vector<HostPort> ports;
  Slices slices;
  // The pod that affinity and spread rules count here. It is null if the pod is not known yet.
  SharedProfile pod;
  bool is_reserved = false;  // The pod is only expected, so no other pod may rely on it.
  // The GPUs among these are also in `gpus`, or in `slices` as shares.
  Sparse<ClaimedDevices> devices;

  bool operator==(const Allocation&) const = default;
};

// The sum of a node's allocations. The observed pods may overcommit a node or give one GPU two
// owners, and both cases are counted correctly.
class Usage {
 public:
  void add(const Allocation& allocation);
  void remove(const Allocation& allocation);

  const Resources& resources() const { return resources_; }
  GpuSet gpus() const { return gpus_; }
  const Slices& slices() const { return slices_; }
  GpuSet sliced_cards() const { return sliced_cards_; }
  // The GPU parts that shares occupy on the card.
  std::int64_t shared_parts(GpuIndex card) const {
    return card < shares_.size() ? shares_[card] : 0;
  }
  // The summed resources of the allocations that have no slice or share on a known card.
  const Resources& unplaced() const { return unplaced_; }
  const std::vector<HostPort>& ports() const { return ports_; }
  const std::vector<Sparse<ClaimedDevices>>& devices() const { return devices_; }
  bool empty() const { return allocations_ == 0; }

 private:
  void adjust_slices(const Allocation& allocation, std::int64_t times);

  Resources resources_;
  GpuSet gpus_;
  GpuSet sliced_cards_;
  std::vector<std::int64_t> shares_;
  Slices slices_;
  Resources unplaced_;
  int allocations_ = 0;
  std::vector<GpuIndex> extra_owners_;  // Lists a GPU once for each owner after its first.
  std::vector<HostPort> ports_;
  std::vector<Sparse<ClaimedDevices>> devices_;  // Of each allocation that has any.
};

// A node's free amounts of the resources that nearly every pod requests.
struct FreeResources {
  std::int64_t gpus = 0;
  std::int64_t cpu_milli = 0;
  std::int64_t memory_bytes = 0;

  FreeResources& operator+=(const FreeResources& more) {
    return *this = {gpus + more.gpus, cpu_milli + more.cpu_milli, memory_bytes + more.memory_bytes};
  }
  FreeResources& operator-=(const FreeResources& less) {
    return *this += {-less.gpus, -less.cpu_milli, -less.memory_bytes};
  }
  // Subtracts `some` and returns true if that much is free. Otherwise it changes nothing.
  bool take(const FreeResources& some) {
    const bool fits =
        some.gpus <= gpus && some.cpu_milli <= cpu_milli && some.memory_bytes <= memory_bytes;
    if (fits) *this -= some;
    return fits;
  }
};

// What node_devices.h keeps for a node. It is empty for a node without DRA devices.
struct DraState {
  std::shared_ptr<const DeviceAllocator> allocator;
  mutable std::shared_ptr<const DeviceAllocator> own_allocator;  // It is made when first needed.
  TakenDevices taken;
  GpuSet cards;  // Those of which some device is taken.
};

struct Node {
  // A node that was deleted, or has not been seen yet, is tracked for as long as pods are bound to
  // its name.
  bool exists = false;
  bool in_pool = false;  // The node exists, and the settings let weft use it.
  GpuSet healthy;        // The healthy cards that can be allocated whole.
  Resources size;
  Sharing sharing;
  std::shared_ptr<const DeviceChooser> devices;
  DraState dra;
  Usage usage;
  NodeSpec spec;
  Topology topology;
  std::string topology_problem;
  // When the node's last GPU pod must have ended, and when it is expected to. They are zero if it
  // has no GPU pods.
  Time busy_until;
  Time expected_until;

  // Properties of the node's GPU model, resolved with the settings.
  std::string product;
  Dimensions models = 0;
  std::int64_t watts = 0;
  double cost_per_hour = 0;

  std::int64_t parts_of(const Resources& resources) const { return gpu_parts(sharing, resources); }
  std::int64_t watts_of(std::int64_t parts) const { return parts * watts / kWholeGpu; }

  GpuSet free_gpus() const { return healthy - usage.gpus() - usage.sliced_cards(); }
  // The number of cards that are in use, whole or through shares, but whose indices are unknown.
  std::int64_t unnamed_gpus() const;
  std::int64_t usable_gpus() const {
    return sharing.gpus_are_slices ? size.gpus : std::min<std::int64_t>(size.gpus, healthy.size());
  }
  // The number of usable cards, whether they are advertised whole or as slices.
  std::int64_t usable_cards() const {
    return sharing.any() || sharing.dra_only ? sharing.cards.size() : usable_gpus();
  }
  FreeResources free_resources() const;
  // Whether the node is in the pool, ready, and not cordoned.
  bool takes_pods() const;
};

// Sets the node's GPU model properties from the settings. The node's topology must already be
// resolved.
void resolve_model(Node& node, const Settings& settings);

}  // namespace weft
