#include "topology/levels.h"

#include <array>

#include "base/text.h"

namespace weft {
namespace {

struct WellKnown {
  std::string_view label;
  std::string_view name;
  std::string_view alias;
};

// Widest first. The lowest tier of switches is "rack" everywhere, and multi-node NVLink
// "nvlink-domain".
constexpr auto kWellKnown = std::to_array<WellKnown>({
    {"topology.kubernetes.io/region", "region"},
    {"topology.kubernetes.io/zone", "zone"},
    // GKE
    {"cloud.google.com/gce-topology-block", "block"},
    {"cloud.google.com/gce-topology-subblock", "rack", "subblock"},
    {"cloud.google.com/gce-topology-host", "host"},
    // EKS
    {"topology.k8s.aws/network-node-layer-1", "layer-1"},
    {"topology.k8s.aws/network-node-layer-2", "layer-2"},
    {"topology.k8s.aws/network-node-layer-3", "rack", "layer-3"},
    {"topology.k8s.aws/network-node-layer-4", "layer-4"},
    // OCI
    {"oci.oraclecloud.com/rdma.hpc_island_id", "island"},
    {"oci.oraclecloud.com/rdma.network_block_id", "block"},
    {"oci.oraclecloud.com/host.network_block_id", "block"},
    {"oci.oraclecloud.com/rdma.local_block_id", "local-block"},
    {"oci.oraclecloud.com/host.rack_id", "rack"},
    // CoreWeave
    {"backend.coreweave.cloud/fabric", "fabric"},
    {"ib.coreweave.cloud/fabric", "fabric"},
    {"backend.coreweave.cloud/superpod", "superpod"},
    {"ib.coreweave.cloud/superpod", "superpod"},
    {"backend.coreweave.cloud/leafgroup", "rack", "leafgroup"},
    {"ib.coreweave.cloud/leafgroup", "rack", "leafgroup"},
    // Nebius
    {"topology.nebius.com/gpu-cluster-id", "gpu-cluster"},
    {"topology.nebius.com/tier-2", "tier-2"},
    {"topology.nebius.com/tier-1", "rack", "tier-1"},
    // Topograph, new and old
    {"fabric.topograph.run/tier-4", "tier-4"},
    {"fabric.topograph.run/tier-3", "tier-3"},
    {"fabric.topograph.run/tier-2", "core", "tier-2"},
    {"fabric.topograph.run/tier-1", "spine", "tier-1"},
    {"fabric.topograph.run/tier-0", "rack", "tier-0"},
    {"network.topology.nvidia.com/datacenter", "datacenter"},
    {"network.topology.nvidia.com/core", "core"},
    {"network.topology.nvidia.com/spine", "spine"},
    {"network.topology.nvidia.com/block", "block"},
    {"network.topology.nvidia.com/leaf", "rack", "leaf"},
    // Multi-node NVLink
    {"topology.k8s.aws/ultraserver-id", "nvlink-domain", "ultraserver"},
    {"oci.oraclecloud.com/host.gpu_memory_fabric_id", "nvlink-domain"},
    {"ds.coreweave.com/nvlink.domain", "nvlink-domain"},
    {"topology.nebius.com/tier-0", "nvlink-domain", "tier-0"},
    {"network.topology.nvidia.com/accelerator", "nvlink-domain", "accelerator"},
    {"accelerator.topograph.run/domain", "nvlink-domain", "accelerator"},
    {"accelerator.topograph.run/sub-domain", "sub-domain"},
    {"nvidia.com/gpu.clique", "nvlink-domain", "clique"},
});

}  // namespace

bool Level::answers_to(std::string_view word) const {
  return word == label || equal_ignoring_case(word, name) ||
         (!alias.empty() && equal_ignoring_case(word, alias));
}

std::vector<Level> guess_levels(const std::function<bool(const std::string& label)>& is_in_use) {
  std::vector<Level> levels;
  for (const auto& [label, name, alias] : kWellKnown) {
    Level level{std::string(name), std::string(label), std::string(alias), /*guessed=*/true};
    if (is_in_use(level.label)) levels.push_back(std::move(level));
  }
  return levels;
}

}  // namespace weft
