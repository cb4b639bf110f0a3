#include "agent/nvml_links.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::nvml {
namespace {

Link link_for(int common_ancestor) {
  using enum Link::Kind;
  if (common_ancestor <= kOneSwitch) return {pix};
  if (common_ancestor <= kSeveralSwitches) return {pxb};
  if (common_ancestor <= kHostBridge) return {phb};
  return {common_ancestor <= kNumaNode ? node : sys};
}

struct Lanes {
  std::map<GpuIndex, int> to_gpus;
  int to_switches = 0;
  int to_the_unknown = 0;
};

// In a virtual machine, a link may end at an unknown device, or seem to end at the GPU itself.
Lanes count_lanes(const Library& nvml, Device device, const PciGpu& own,
                  std::span<const PciGpu> gpus) {
  Lanes lanes;
  for (unsigned link = 0; device != nullptr && link < kMostLinks; ++link) {
    int is_active = 0;
    if (nvml.link_state(device, link, &is_active) != kSuccess || is_active == 0) continue;
    Pci remote{};
    const auto peer = nvml.link_remote(device, link, &remote) != kSuccess
                          ? gpus.end()
                          : std::ranges::find(gpus, bus_id_of(remote),
                                              [](auto& gpu) { return gpu.place.bus_id; });
    int type = kRemoteIsUnknown;
    nvml.link_remote_type(device, link, &type);
    if (peer != gpus.end() && &*peer != &own) {
      ++lanes.to_gpus[static_cast<GpuIndex>(peer - gpus.begin())];
    } else if (type == kRemoteIsSwitch) {
      ++lanes.to_switches;
    } else if (type == kRemoteIsUnknown || peer != gpus.end()) {
      ++lanes.to_the_unknown;
    }
  }
  return lanes;
}

std::string clique_of(const Library& nvml, Device device) {
  Fabric fabric{.version = kFabricVersion};
  const auto& id = fabric.cluster_uuid;
  if (nvml.fabric(device, &fabric) != kSuccess || fabric.state != kFabricComplete ||
      fabric.status != kSuccess || std::ranges::count(id, 0) == std::ssize(id)) {
    return "";
  }
  std::string uuid = fmt::format("{:02x}", fmt::join(id, ""));
  for (const std::size_t at : {8U, 13U, 18U, 23U}) uuid.insert(at, 1, '-');
  return fmt::format("{}.{}", uuid, fabric.clique);
}

}  // namespace

std::string bus_id_of(const Pci& pci) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

// Behind NVSwitch a link's far end is the switch, so the driver is asked whether two GPUs meet.
void read_links(const Library& nvml, std::span<const Device> devices, std::span<const PciGpu> gpus,
                Topology& topology) {
  std::vector<Lanes> lanes;
  lanes.reserve(devices.size());
  for (GpuIndex gpu = 0; gpu < devices.size(); ++gpu) {
    lanes.push_back(count_lanes(nvml, devices[gpu], gpus[gpu], gpus));
  }
  for (GpuIndex a = 0; a < devices.size(); ++a) {
    for (GpuIndex b = 0; b < a; ++b) {
      if (devices[a] == nullptr || devices[b] == nullptr) continue;
      if (int common = 0; nvml.common_ancestor(devices[a], devices[b], &common) == kSuccess) {
        topology.links[a][b] = topology.links[b][a] = link_for(common);
      }
      int refusal = 0;
      const bool is_known =
          nvml.p2p_status(devices[a], devices[b], kP2pOverNvlink, &refusal) == kSuccess;
      const auto switched = [&](GpuIndex gpu) {
        return lanes[gpu].to_switches + (is_known ? lanes[gpu].to_the_unknown : 0);
      };
      const int through_switches =
          is_known && refusal != 0 ? 0 : std::min(switched(a), switched(b));
      join_by_nvlink(topology, a, b, lanes[a].to_gpus[b] + through_switches);
    }
  }
}

std::string read_clique(const Library& nvml, std::span<const Device> devices) {
  std::set<std::string> cliques;
  for (Device device : devices) {
    if (device != nullptr) cliques.insert(clique_of(nvml, device));
  }
  return cliques.size() == 1 ? *cliques.begin() : "";
}

}  // namespace weft::nvml
