#include "agent/sysfs.h"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// A node that has the later of these has them for its GPUs, and the earlier for something else.
// AWS's EFA reports no link layer.
enum class LinkLayer : std::uint8_t { ethernet, infiniband, other };

// Returns nothing if all the NIC's ports are down.
std::optional<LinkLayer> find_active_link_layer(const fs::path& nic) {
  const std::vector<fs::path> ports = entries_of(nic / "ports");
  if (ports.empty()) return LinkLayer::ethernet;
  for (const fs::path& port : ports) {
    if (!first_line_of(port / "state").ends_with("ACTIVE")) continue;
    const std::string layer = first_line_of(port / "link_layer");
    if (layer == "Ethernet") return LinkLayer::ethernet;
    return layer == "InfiniBand" ? LinkLayer::infiniband : LinkLayer::other;
  }
  return std::nullopt;
}

std::int64_t count_gpus_beside(std::span<const PciNic> nics, std::span<const PciGpu> gpus) {
  return std::ranges::count_if(gpus, [&](const PciGpu& gpu) {
    return std::ranges::any_of(nics, [&](const PciNic& nic) {
      return link_between(gpu.place, nic.place).is_under_one_switch();
    });
  });
}

}  // namespace

std::string first_line_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return std::string(trim(line));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    entries.push_back(each->path());
  }
  std::ranges::sort(entries, {},
                    [](const fs::path& path) { return std::pair(path.native().size(), path); });
  return entries;
}

// The device's own folder lies under those of its bridges: devices/pci0000:00/0000:00:01.0/...
PciPlace Sysfs::place_of(const std::string& bus_id) const {
  PciPlace place{bus_id};
  std::error_code error;
  const fs::path folder = fs::canonical(root_ / "bus/pci/devices" / bus_id, error);
  if (error) return place;
  const auto numa = parse_integer(first_line_of(folder / "numa_node"));
  if (numa >= 0 && numa < 4096) place.numa = static_cast<int>(*numa);
  for (const fs::path& part : folder.parent_path()) {
    const std::string& name = part.native();
    if (!place.bridges.empty() ||
        (name.starts_with("pci") && name.find(':') != std::string::npos)) {
      place.bridges.push_back(name);
    }
  }
  return place;
}

// NCCL cannot mix link layers. The GPUs' fabric is the one that shares PCIe switches with most
// GPUs.
std::vector<PciNic> Sysfs::rdma_nics(std::span<const PciGpu> gpus) const {
  std::map<LinkLayer, std::vector<PciNic>> by_layer;
  for (const fs::path& nic : entries_of(root_ / "class/infiniband")) {
    const auto excludes_it = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), nic.filename().c_str(), 0) == 0;
    };
    std::error_code error;
    const fs::path device = fs::canonical(nic / "device", error);
    // A virtual function is some pod's own, and there can be hundreds.
    if (error || fs::exists(device / "physfn", error) ||
        std::ranges::any_of(excluded_nics_, excludes_it)) {
      continue;
    }
    const std::optional<LinkLayer> layer = find_active_link_layer(nic);
    if (layer && by_layer[*layer].size() < kMaxNicsPerNode) {
      by_layer[*layer].push_back({place_of(device.filename()), nic.filename()});
    }
  }
  const auto best = std::ranges::max_element(by_layer, {}, [&](const auto& each) {
    return std::pair(count_gpus_beside(each.second, gpus), each.first);
  });
  return best == by_layer.end() ? std::vector<PciNic>() : best->second;
}

}  // namespace weft
