#include "agent/sysfs.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kXgmiLink = 11;

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return std::string(trim(line));
}

// With numbers in their order: mlx5_2 before mlx5_10.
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

// Lines of a name and a number.
std::map<std::string, std::int64_t> properties_of(const fs::path& folder) {
  std::map<std::string, std::int64_t> properties;
  std::ifstream file(folder / "properties");
  for (std::string name, value; file >> name >> value;) {
    properties[name] = parse_integer(value).value_or(0);
  }
  return properties;
}

}  // namespace

// The device's own folder lies under those of its bridges: devices/pci0000:00/0000:00:01.0/...
PciPlace Sysfs::place_of(const std::string& bus_id) const {
  PciPlace place{bus_id};
  std::error_code error;
  const fs::path folder = fs::canonical(root_ / "bus/pci/devices" / bus_id, error);
  if (error) return place;
  const auto numa = parse_integer(first_line(folder / "numa_node"));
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

std::vector<PciNic> Sysfs::rdma_nics() const {
  std::vector<PciNic> nics;
  for (const fs::path& nic : entries_of(root_ / "class/infiniband")) {
    std::error_code error;
    const fs::path device = fs::canonical(nic / "device", error);
    // A virtual function is some pod's own, and there can be hundreds.
    if (error || fs::exists(device / "physfn", error) || nics.size() == kMaxNicsPerNode) continue;
    nics.push_back({place_of(device.filename()), nic.filename()});
  }
  return nics;
}

std::optional<AmdGpus> Sysfs::amd_gpus() const {
  std::vector<PciGpu> cards;
  AmdGpus found;
  std::map<fs::path, GpuIndex> cards_by_node;
  for (const fs::path& node : entries_of(root_ / "class/kfd/kfd/topology/nodes")) {
    auto properties = properties_of(node);
    if (properties["simd_count"] == 0) continue;  // A CPU.
    const std::int64_t location = properties["location_id"];
    const std::string bus_id = fmt::format("{:04x}:{:02x}:{:02x}.0", properties["domain"],
                                           location >> 8, location >> 3 & 0x1F);
    auto card = std::ranges::find(cards, bus_id, [](const PciGpu& each) { return each.gpu.uuid; });
    if (card == cards.end()) {
      if (cards.size() == kMaxGpusPerNode) continue;
      const fs::path device = root_ / "bus/pci/devices" / bus_id;
      Gpu gpu{.uuid = bus_id, .model = first_line(device / "product_name"), .healthy = true};
      if (const auto bytes = parse_integer(first_line(device / "mem_info_vram_total"))) {
        gpu.memory_mib = *bytes >> 20;
      }
      card = cards.insert(card, {place_of(bus_id), std::move(gpu)});
      std::vector<std::string>& files = found.device_files.emplace_back(1, "/dev/kfd");
      for (const fs::path& entry : entries_of(device / "drm")) {
        const std::string name = entry.filename();
        if (name.starts_with("card")) files.push_back("/dev/dri/" + name);
      }
    }
    const GpuIndex index = cards_by_node[node] = static_cast<GpuIndex>(card - cards.begin());
    found.device_files[index].push_back(
        fmt::format("/dev/dri/renderD{}", properties["drm_render_minor"]));
  }
  if (cards.empty()) return std::nullopt;

  found.topology = wire_by_pci(cards, rdma_nics());
  for (const auto& [node, card] : cards_by_node) {
    for (const char* kind : {"io_links", "p2p_links"}) {
      for (const fs::path& link : entries_of(node / kind)) {
        auto properties = properties_of(link);
        const auto peer =
            cards_by_node.find(node.parent_path() / std::to_string(properties["node_to"]));
        if (properties["type"] != kXgmiLink || peer == cards_by_node.end() ||
            peer->second == card) {
          continue;
        }
        found.topology.links[card][peer->second] =
            found.topology.links[peer->second][card] = {Link::Kind::xgmi};
      }
    }
  }
  return found;
}

}  // namespace weft
