// One node: what Kubernetes says of it, and what has been claimed on it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/cluster/devices.h"
#include "placement/cluster/sharing.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"
#include "placement/model/settings.h"

namespace weft {

enum class NodeId : std::uint32_t {};

// Who has told the cluster autoscaler to leave a node alone.
enum class ScaleDownMark : std::uint8_t { none, ours, theirs };

// What a DRA driver publishes.
struct DraDevices {
  std::map<std::string, std::string> gpus;  // UUIDs, by name.
  bool has_mig = false;

  bool operator==(const DraDevices&) const = default;
};

struct NodeSpec {
  std::string name;
  std::string uid;
  Labels labels;
  std::vector<Taint> taints;  // A cordon is among them.
  bool spot = false;
  Resources allocatable;
  GpuVendor vendor = GpuVendor::nvidia;
  std::int64_t gpu_capacity = 0;  // Unhealthy GPUs too, which `allocatable` leaves out.
  std::optional<Topology> topology;
  std::string topology_error;  // Why its own topology could not be read.
  ScaleDownMark mark = ScaleDownMark::none;
  std::map<std::string, Holding> holdings;  // By pod UID: where its agent knows better.
  DraDevices dra_devices;
  Time reconfigured_at;
  bool awaits_mig_layout = false;

  bool operator==(const NodeSpec&) const = default;
};

// The topology to plan a node by, and what to tell its administrator if that is a fallback.
struct ResolvedTopology {
  Topology topology;
  std::string problem;
};
// Its own, or a profile's. Null if there is neither.
const Topology* find_topology(const NodeSpec& spec, const Settings& settings);

ResolvedTopology resolve_topology(const NodeSpec& spec, const Topology* stated,
                                  std::int64_t capacity);

// The room that one pod takes, held or bound.
struct Allocation {
  NodeId node{};
  Resources resources;
  GpuSet gpus;  // Empty where another scheduler placed the pod: then only the number is known.
  std::vector<HostPort> ports;
  Slices slices;

  bool operator==(const Allocation&) const = default;
};

// The sum of a node's claims. The facts may overfill a node or give a GPU two owners; it counts
// them.
class Usage {
 public:
  void add(const Allocation& allocation);
  void remove(const Allocation& allocation);

  const Resources& resources() const { return resources_; }
  GpuSet gpus() const { return gpus_; }
  const Slices& slices() const { return slices_; }
  GpuSet sliced_cards() const { return sliced_cards_; }
  // What shares take of the card.
  std::int64_t shared_parts(GpuIndex card) const {
    return card < shares_.size() ? shares_[card] : 0;
  }
  // Of the claims that name no card.
  const Resources& unplaced() const { return unplaced_; }
  const std::vector<HostPort>& ports() const { return ports_; }
  bool empty() const { return allocations_ == 0; }

 private:
  void post_slices(const Allocation& allocation, std::int64_t times);

  Resources resources_;
  GpuSet gpus_;
  GpuSet sliced_cards_;
  std::vector<std::int64_t> shares_;
  Slices slices_;
  Resources unplaced_;
  int allocations_ = 0;
  std::vector<GpuIndex> extra_owners_;  // A GPU, for each owner after its first.
  std::vector<HostPort> ports_;
};

// What a node has left of the things that nearly every pod asks for.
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
  // If there is that much.
  bool take(const FreeResources& some) {
    const bool fits =
        some.gpus <= gpus && some.cpu_milli <= cpu_milli && some.memory_bytes <= memory_bytes;
    if (fits) *this -= some;
    return fits;
  }
};

struct Node {
  // A node that is gone, or not seen yet, is kept for as long as pods are bound to its name.
  bool exists = false;
  bool in_pool = false;  // It exists, and the settings let weft use it.
  GpuSet healthy;        // Of the cards that can be given whole.
  Resources size;
  Sharing sharing;
  std::shared_ptr<const DeviceChooser> devices;
  Usage usage;
  NodeSpec spec;
  Topology topology;
  std::string topology_problem;
  Time busy_until;  // When the last of its GPU pods is to end; zero if it has none.

  // Of its GPUs, by the settings.
  std::string product;
  Dimensions models = 0;
  std::int64_t watts = 0;
  double cost_per_hour = 0;

  std::int64_t parts_of(const Resources& resources) const { return gpu_parts(sharing, resources); }
  std::int64_t watts_of(std::int64_t parts) const { return parts * watts / kWholeGpu; }

  GpuSet free_gpus() const { return healthy - usage.gpus() - usage.sliced_cards(); }
  // Cards that are taken, whole or by shares, without it being known which.
  std::int64_t unnamed_gpus() const;
  std::int64_t usable_gpus() const {
    return sharing.gpus_are_slices ? size.gpus : std::min<std::int64_t>(size.gpus, healthy.size());
  }
  // However they are offered.
  std::int64_t usable_cards() const { return sharing.any() ? sharing.cards.size() : usable_gpus(); }
  FreeResources free_resources() const;
  // It is in the pool, ready, and not cordoned.
  bool takes_pods() const;
};

// Sets what the settings say of the node's GPU model. Its topology must be resolved.
void resolve_model(Node& node, const Settings& settings);

}  // namespace weft
