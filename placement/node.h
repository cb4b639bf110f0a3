// One node: what Kubernetes says of it, and what has been claimed on it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/devices.h"
#include "placement/resources.h"
#include "placement/rules.h"
#include "placement/settings.h"

namespace weft {

enum class NodeId : std::uint32_t {};

// Who has told the cluster autoscaler to leave a node alone.
enum class ScaleDownMark : std::uint8_t { none, ours, theirs };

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

  bool operator==(const NodeSpec&) const = default;
};

// The topology to plan a node by, and what to tell its administrator if that is a fallback.
struct ResolvedTopology {
  Topology topology;
  std::string problem;
};
ResolvedTopology resolve_topology(const NodeSpec& spec, const Settings& settings);

// The room that one pod takes, held or bound.
struct Claim {
  NodeId node{};
  Resources resources;
  GpuSet gpus;  // Empty where another scheduler placed the pod: then only the number is known.
  std::vector<HostPort> ports;

  bool operator==(const Claim&) const = default;
};

// The sum of a node's claims. The facts may overfill a node or give a GPU two owners; it counts
// them.
class Usage {
 public:
  void add(const Claim& claim);
  void remove(const Claim& claim);

  const Resources& resources() const { return resources_; }
  GpuSet gpus() const { return gpus_; }
  const std::vector<HostPort>& ports() const { return ports_; }
  bool empty() const { return claims_ == 0; }

 private:
  Resources resources_;
  GpuSet gpus_;
  int claims_ = 0;
  std::vector<GpuIndex> extra_owners_;  // A GPU, for each owner after its first.
  std::vector<HostPort> ports_;
};

// What a node has left of the things that nearly every pod asks for.
struct Room {
  std::int64_t gpus = 0;
  std::int64_t cpu_milli = 0;
  std::int64_t memory_bytes = 0;
};

struct Node {
  // A node that is gone, or not seen yet, is kept for as long as pods are bound to its name.
  bool exists = false;
  bool in_pool = false;  // It exists, and the settings let weft use it.
  GpuSet healthy;
  std::shared_ptr<const DeviceChooser> devices;
  Usage usage;
  NodeSpec spec;
  Topology topology;
  std::string topology_problem;

  // Of its GPUs, by the settings.
  std::string product;
  Dimensions models = 0;
  std::int64_t watts = 0;
  double cost_per_hour = 0;

  std::int64_t watts_of(std::int64_t gpus) const { return gpus * watts; }

  GpuSet free_gpus() const { return healthy - usage.gpus(); }
  std::int64_t usable_gpus() const {
    return std::min<std::int64_t>(spec.allocatable.gpus, healthy.size());
  }
  Room room() const;
};

// Sets what the settings say of the node's GPU model. Its topology must be resolved.
void resolve_model(Node& node, const Settings& settings);

}  // namespace weft
