#include "agent/amd.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kXgmiLink = 11;

// The file has lines of a name and a number. Throws BadInput if it cannot be read.
std::map<std::string, std::int64_t> properties_of(const fs::path& folder) {
  std::map<std::string, std::int64_t> properties;
  std::istringstream text(read_file(folder / "properties"));
  for (std::string name, value; text >> name >> value;) {
    properties[name] = parse_integer(value).value_or(0);
  }
  return properties;
}

void read_xgmi_links(const std::map<fs::path, GpuIndex>& cards_by_node, Topology& topology) {
  for (const auto& [node, card] : cards_by_node) {
    std::vector<fs::path> links = entries_of(node / "io_links");
    std::ranges::copy(entries_of(node / "p2p_links"), std::back_inserter(links));
    for (const fs::path& link : links) {
      if (first_line_of(link / "properties").empty()) continue;  // Its far end may be hidden.
      auto properties = properties_of(link);
      const auto peer =
          cards_by_node.find(node.parent_path() / std::to_string(properties["node_to"]));
      if (properties["type"] == kXgmiLink && peer != cards_by_node.end()) {
        join_by_xgmi(topology, card, peer->second);
      }
    }
  }
}

}  // namespace

// The kernel refuses a GPU's properties to a container that may not open that GPU.
std::optional<Inventory> AmdGpus::discover() {
  cards_.clear();
  std::map<fs::path, GpuIndex> cards_by_node;
  std::string unreadable;
  for (const fs::path& node : entries_of(sysfs_.root() / "class/kfd/kfd/topology/nodes")) {
    std::map<std::string, std::int64_t> properties;
    try {
      properties = properties_of(node);
    } catch (const BadInput& error) {
      unreadable = error.what();
    }
    if (properties["simd_count"] == 0 || cards_.size() == kMaxGpusPerNode) continue;  // A CPU.
    const std::int64_t location = properties["location_id"];
    const GpuIndex card = cards_by_node[node] = find_or_add_card(fmt::format(
        "{:04x}:{:02x}:{:02x}.0", properties["domain"], location >> 8, location >> 3 & 0x1F));
    cards_[card].render_nodes.push_back(fmt::format("renderD{}", properties["drm_render_minor"]));
  }
  constexpr std::string_view kAdvice =
      "cannot read an AMD GPU; the agent needs `privileged: true` for that";
  if (cards_.empty() && !unreadable.empty()) throw BadInput("{}: {}", kAdvice, unreadable);
  problems_.note(std::string(kAdvice), "kfd", unreadable);
  if (cards_.empty()) return std::nullopt;

  Inventory inventory{.vendor = GpuVendor::amd};
  std::vector<PciGpu> gpus;
  for (const Card& card : cards_) {
    gpus.push_back(card.found);
    add_device_files(card, inventory);
  }
  inventory.topology = wire_by_pci(gpus, sysfs_.rdma_nics(gpus));
  read_xgmi_links(cards_by_node, inventory.topology);
  add_aliases(inventory);
  return inventory;
}

fs::path AmdGpus::folder_of(const Card& card) const {
  return sysfs_.root() / "bus/pci/devices" / card.found.gpu.uuid;
}

GpuIndex AmdGpus::find_or_add_card(const std::string& bus_id) {
  const auto known =
      std::ranges::find(cards_, bus_id, [](const Card& each) { return each.found.gpu.uuid; });
  if (known != cards_.end()) return static_cast<GpuIndex>(known - cards_.begin());
  Card& card =
      cards_.emplace_back(Card{{sysfs_.place_of(bus_id), {.uuid = bus_id, .healthy = true}}});
  card.found.gpu.model = first_line_of(folder_of(card) / "product_name");
  if (const auto bytes = parse_integer(first_line_of(folder_of(card) / "mem_info_vram_total"))) {
    card.found.gpu.memory_mib = *bytes >> 20;
  }
  return cards_.size() - 1;
}

void AmdGpus::add_device_files(const Card& card, Inventory& inventory) const {
  std::vector<std::string>& files = inventory.device_files[card.found.gpu.uuid] = {"/dev/kfd"};
  for (const fs::path& entry : entries_of(folder_of(card) / "drm")) {
    const std::string name = entry.filename();
    if (name.starts_with("card")) files.push_back("/dev/dri/" + name);
  }
  for (const std::string& name : card.render_nodes) files.push_back("/dev/dri/" + name);
}

// AMD's plugin names a card's first partition after the card, and the others after platform
// devices.
void AmdGpus::add_aliases(Inventory& inventory) const {
  std::map<std::string, std::string> by_render_node;
  for (const Card& card : cards_) {
    const std::string& uuid = card.found.gpu.uuid;
    for (const std::string& name : card.render_nodes) {
      by_render_node[name] = fmt::format("{}::{}", uuid, name);
    }
    if (card.render_nodes.size() > 1) {
      inventory.aliases[uuid] = by_render_node[card.render_nodes.front()];
    }
  }
  for (const fs::path& device : entries_of(sysfs_.root() / "devices/platform")) {
    const std::string name = device.filename();
    if (!name.starts_with("amdgpu_xcp")) continue;
    for (const fs::path& entry : entries_of(device / "drm")) {
      const auto id = by_render_node.find(entry.filename());
      if (id != by_render_node.end()) inventory.aliases[name] = id->second;
    }
  }
}

// On a partitioned card, the rate may be that of the first partition alone.
std::vector<CardSample> AmdGpus::sample() {
  std::vector<CardSample> samples;
  for (const Card& card : cards_) {
    CardSample& sample = samples.emplace_back(CardSample{card.found.gpu.uuid});
    const fs::path folder = folder_of(card);
    const auto busy = parse_integer(first_line_of(folder / "gpu_busy_percent"));
    std::string error = busy >= 0 ? "" : "gpu_busy_percent cannot be read";
    if (card.render_nodes.size() > 1) error = "the card is partitioned";
    problems_.note("cannot measure a GPU's utilization, so its pods never count as idle",
                   sample.uuid, error);
    if (busy && error.empty()) {
      sample.percent = static_cast<unsigned>(std::min<std::int64_t>(*busy, 100));
    }
    for (const fs::path& monitor : entries_of(folder / "hwmon")) {
      for (const char* file : {"power1_input", "power1_average"}) {
        const auto microwatts = parse_integer(first_line_of(monitor / file));
        if (microwatts && *microwatts >= 0) sample.watts = static_cast<double>(*microwatts) / 1e6;
      }
    }
  }
  return samples;
}

}  // namespace weft
