// hwloc's and NCCL's XML. Debian's hwloc library cannot read hwloc's version 3.

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "topology/formats.h"
#include "topology/pci.h"

namespace weft {
namespace {

constexpr int kMaxDepth = 64;

std::string_view attribute(pugi::xml_node node, const char* name) {
  return node.attribute(name).value();
}

// A bus's name is copied to all that lies below it.
std::string bus_name(pugi::xml_node node, const char* name) {
  constexpr std::size_t kMaxBytes = 64;
  const std::string_view text = attribute(node, name);
  if (text.size() > kMaxBytes) {
    throw BadInput("{}: {} is over the limit of {} bytes", name, quote(text), kMaxBytes);
  }
  return std::string(text);
}

// By the first four digits of the PCI class. A server's own VGA chip is no GPU.
bool is_gpu(std::string_view pci_class, std::string_view vendor) {
  const bool is_of_a_maker = vendor.empty() || vendor == "10de" || vendor == "1002";
  return is_of_a_maker && (pci_class.starts_with("03") || pci_class.starts_with("12"));
}

// Wi-Fi adapters have the class "other network controller", as do Mellanox's older NICs.
bool is_wireless(std::string_view pci_class, std::string_view vendor) {
  return pci_class.starts_with("0d") || (pci_class.starts_with("0280") && vendor != "15b3");
}

// What both forms come down to.
struct Devices {
  struct Found : PciGpu {
    std::optional<std::int64_t> index;
    pugi::xml_node element;
  };

  void add_gpu(Found gpu) {
    gpus.push_back(std::move(gpu));
    check_count();
  }

  void add_nic(PciNic nic) {
    nics.push_back(std::move(nic));
    check_count();
  }

  void check_count() const {
    if (gpus.size() > kMaxGpusPerNode || nics.size() > kMaxNicsPerNode) {
      throw BadInput("the limit for a node is {} GPUs and {} NICs", kMaxGpusPerNode,
                     kMaxNicsPerNode);
    }
  }

  // In the driver's order where the file gives it, and else by bus id, as nvidia-smi counts.
  Topology wire() {
    std::ranges::sort(gpus, {},
                      [](const Found& each) { return std::tie(each.index, each.place.bus_id); });
    std::ranges::sort(nics, {},
                      [](const PciNic& each) { return std::tie(each.place.bus_id, each.name); });
    for (std::size_t i = 0; i < nics.size(); ++i) {
      if (nics[i].name.empty()) nics[i].name = fmt::format("NIC{}", i);
    }
    return wire_by_pci(std::vector<PciGpu>(gpus.begin(), gpus.end()), nics);
  }

  std::vector<Found> gpus;
  std::vector<PciNic> nics;
};

void check_depth(int depth) {
  if (depth > kMaxDepth) throw BadInput("it is nested deeper than the limit of {}", kMaxDepth);
}

// Any two GPUs on switches are joined by as many lanes as the poorer has.
void join_through_switches(Topology& topology, const std::vector<std::int64_t>& lanes) {
  for (GpuIndex a = 0; a < lanes.size(); ++a) {
    for (GpuIndex b = 0; b < a; ++b) join_by_nvlink(topology, a, b, std::min(lanes[a], lanes[b]));
  }
}

void walk_nccl(pugi::xml_node pci, PciPlace place, Devices& devices, int depth) {
  check_depth(depth);
  place.bus_id = to_lower(bus_name(pci, "busid"));
  const auto hex = [&](const char* name) {
    const std::string text = to_lower(attribute(pci, name));
    return text.starts_with("0x") ? text.substr(2) : text;
  };
  if (const pugi::xml_node gpu = pci.child("gpu");
      !gpu.empty() || is_gpu(hex("class"), hex("vendor"))) {
    devices.add_gpu({{place}, parse_integer(attribute(gpu, "dev")), gpu});
  } else if (const pugi::xml_node nic = pci.child("nic");
             (!nic.empty() || hex("class").starts_with("02")) &&
             !is_wireless(hex("class"), hex("vendor"))) {
    for (const pugi::xml_node net : nic.children("net")) {
      const std::string_view name = attribute(net, "name");
      if (!name.starts_with("wl")) devices.add_nic({place, std::string(name)});
    }
    if (nic.child("net").empty()) devices.add_nic({place});
  }
  // The file has one element for a switch, and none for host bridges.
  if (depth == 0) place.bridges = {"host of " + place.bus_id};
  place.bridges.push_back(place.bus_id);
  for (const pugi::xml_node child : pci.children("pci")) {
    PciPlace below = place;
    below.bridges.push_back(fmt::format("port to {}", attribute(child, "busid")));
    walk_nccl(child, std::move(below), devices, depth + 1);
  }
}

Topology read_nccl(pugi::xml_node system, const TopologyWarner& warn) {
  Devices devices;
  for (const pugi::xml_node cpu : system.children("cpu")) {
    PciPlace place;
    const auto numa = parse_integer(attribute(cpu, "numaid"));
    if (numa >= 0 && numa < 4096) place.numa = static_cast<int>(*numa);
    for (const pugi::xml_node pci : cpu.children("pci")) walk_nccl(pci, place, devices, 0);
  }
  Topology topology = devices.wire();
  std::vector<std::int64_t> to_switches(devices.gpus.size());
  for (GpuIndex gpu = 0; gpu < devices.gpus.size(); ++gpu) {
    for (const pugi::xml_node link : devices.gpus[gpu].element.children()) {
      const std::string_view kind = link.name();
      if (kind != "nvlink" && kind != "xgmi") continue;
      const int lanes = std::clamp(link.attribute("count").as_int(), 0, 99);
      const auto found = std::ranges::find(devices.gpus, to_lower(attribute(link, "target")),
                                           [](const auto& each) { return each.place.bus_id; });
      const auto peer = static_cast<GpuIndex>(found - devices.gpus.begin());
      if (peer == gpu) {
        warn(fmt::format("a link of GPU {} ends at that GPU itself, so weft leaves it out", gpu));
      } else if (found != devices.gpus.end()) {
        kind == "xgmi" ? join_by_xgmi(topology, gpu, peer)
                       : join_by_nvlink(topology, gpu, peer, lanes);
      }
      if (attribute(link, "tclass").starts_with("0x0680")) to_switches[gpu] += lanes;
    }
  }
  join_through_switches(topology, to_switches);
  return topology;
}

class HwlocReader {
 public:
  explicit HwlocReader(pugi::xml_node root)
      : root_(root), has_type_bits_(attribute(root, "version").starts_with('3')) {}

  Topology read() {
    walk(root_, {}, 0);
    Topology topology = devices_.wire();
    index_gpus();
    for (const pugi::xml_node matrix : root_.children()) {
      const std::string_view name = attribute(matrix, "name");
      if (name == "NVLinkBandwidth" || name == "XGMIBandwidth") read_bandwidths(matrix, topology);
    }
    return topology;
  }

 private:
  static std::string info(pugi::xml_node object, const char* name) {
    return object.find_child_by_attribute("info", "name", name).attribute("value").value();
  }

  void walk(pugi::xml_node object, PciPlace place, int depth) {
    check_depth(depth);
    const std::string_view type = attribute(object, "type");
    if (const auto numa = object.find_child_by_attribute("object", "type", "NUMANode");
        !numa.empty()) {
      place.numa = std::clamp(numa.attribute("os_index").as_int(), 0, 4095);
    }
    if (type == "Bridge") place.bridges.push_back(bus_name(object, "bridge_pci"));
    if (type == "PCIDev") read_device(object, place);
    for (const pugi::xml_node child : object.children("object")) walk(child, place, depth + 1);
  }

  void read_device(pugi::xml_node device, PciPlace place) {
    place.bus_id = bus_name(device, "pci_busid");
    const std::string_view type = attribute(device, "pci_type");  // "0302 [10de:1db8] ..."
    if (attribute(device, "subtype") == "NVSwitch") {
      switches_.emplace(attribute(device, "gp_index"));
    }
    Devices::Found found{{place}, std::nullopt, device};
    for (const pugi::xml_node child : device.children("object")) {
      const std::string_view name = attribute(child, "name");
      const int kind = child.attribute("osdev_type").as_int();
      if (has_type_bits_ ? (kind & 32) != 0 : kind == 3) {
        devices_.add_nic({place, std::string(name)});
      }
      if (!name.starts_with("nvml") && !name.starts_with("rsmi")) continue;
      found.index = parse_integer(name.substr(4));
      found.gpu = {.uuid = info(child, "NVIDIAUUID"), .model = info(child, "GPUModel")};
    }
    if (type.size() >= 10 && is_gpu(type, type.substr(6, 4))) {
      devices_.add_gpu(std::move(found));
    }
  }

  static std::vector<std::string> words_of(pugi::xml_node matrix, const char* element) {
    std::vector<std::string> words;
    for (const pugi::xml_node part : matrix.children(element)) {
      for (const std::string_view word : split(trim(part.text().get()), ' ')) {
        words.emplace_back(word.substr(word.find(':') + 1));
      }
    }
    return words;
  }

  // In MB/s: a first-generation link has 20,000, and later ones 25,000.
  static std::int64_t lanes_for(std::int64_t bandwidth) {
    const bool is_first_generation = bandwidth % 25'000 != 0 && bandwidth % 20'000 == 0;
    return is_first_generation ? bandwidth / 20'000 : (bandwidth + 12'500) / 25'000;
  }

  // A matrix names a GPU by its PCI device, or by one of the drivers' devices within that.
  void index_gpus() {
    for (GpuIndex gpu = 0; gpu < devices_.gpus.size(); ++gpu) {
      const pugi::xml_node device = devices_.gpus[gpu].element;
      gpus_by_object_.emplace(attribute(device, "gp_index"), gpu);
      for (const pugi::xml_node child : device.children()) {
        gpus_by_object_.emplace(attribute(child, "gp_index"), gpu);
      }
    }
  }

  std::optional<GpuIndex> gpu_with(const std::string& gp_index) const {
    const auto found = gpus_by_object_.find(gp_index);
    return found == gpus_by_object_.end() ? std::nullopt : std::optional(found->second);
  }

  void read_bandwidths(pugi::xml_node matrix, Topology& topology) const {
    const std::string_view name = attribute(matrix, "name");
    const std::vector<std::string> objects = words_of(matrix, "indexes");
    const std::vector<std::string> values = words_of(matrix, "u64values");
    if (values.size() != objects.size() * objects.size()) {
      throw BadInput("{} has {} for {}", name, count_of(std::ssize(values), "value"),
                     count_of(std::ssize(objects), "object"));
    }
    std::vector<std::optional<GpuIndex>> gpus;
    std::ranges::transform(objects, std::back_inserter(gpus),
                           [this](auto& each) { return gpu_with(each); });
    std::vector<std::int64_t> to_switches(topology.gpus.size());
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
      const auto from = gpus[cell / objects.size()];
      const auto to = gpus[cell % objects.size()];
      const auto bandwidth =
          std::clamp<std::int64_t>(parse_integer(values[cell]).value_or(0), 0, 1 << 30);
      if (!from || from == to || bandwidth == 0) continue;
      if (!to) {
        const bool is_switch = switches_.contains(objects[cell % objects.size()]);
        to_switches[*from] += is_switch ? lanes_for(bandwidth) : 0;
      } else if (name == "XGMIBandwidth") {
        join_by_xgmi(topology, *from, *to);
      } else {
        join_by_nvlink(topology, *from, *to, lanes_for(bandwidth));
      }
    }
    join_through_switches(topology, to_switches);
  }

  pugi::xml_node root_;
  bool has_type_bits_;
  Devices devices_;
  std::set<std::string> switches_;
  std::map<std::string, GpuIndex> gpus_by_object_;
};

}  // namespace

Topology read_topology_xml(std::string_view text, const TopologyWarner& warn) {
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    const auto before = text.substr(0, static_cast<std::size_t>(result.offset));
    throw BadInput("line {}: not valid XML: {}", std::ranges::count(before, '\n') + 1,
                   result.description());
  }
  const pugi::xml_node root = document.document_element();
  const std::string_view kind = root.name();
  if (kind != "system" && kind != "topology") {
    throw BadInput("its root is {}, neither hwloc's <topology> nor NCCL's <system>", quote(kind));
  }
  Topology topology = kind == "system" ? read_nccl(root, warn) : HwlocReader(root).read();
  topology.validate();
  return topology;
}

}  // namespace weft
