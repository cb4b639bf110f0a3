#include "placement/cluster/device_layout.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "base/text.h"
#include "quota/amounts.h"

namespace weft {
namespace {

using Entry = dra::Inventory::Entry;

constexpr std::string_view kMigInfix = "-mig-";
constexpr std::int64_t kSlicesOfACard = 7;
constexpr std::int64_t kThousandthsInAMib = 1000 << 20;

// From a profile such as "3g.20gb", or the end of a name such as "gpu-0-mig-3g20gb-9-4".
std::int64_t parts_of_profile(std::string_view profile) {
  const auto slices = parse_integer(profile.substr(0, profile.find_first_not_of("0123456789")));
  return parts_of_gpu(std::clamp<std::int64_t>(slices.value_or(1), 1, kSlicesOfACard),
                      kSlicesOfACard);
}

std::int64_t parts_by_name(std::string_view name) {
  const std::size_t at = name.find(kMigInfix);
  return at == std::string_view::npos ? kWholeGpu
                                      : parts_of_profile(name.substr(at + kMigInfix.size()));
}

std::int64_t parts_of_device(const dra::Device& device) {
  const auto text = [&](std::string_view name) -> std::string_view {
    const auto found = device.attributes.find(dra::qualify(device.driver, name));
    const auto* value =
        found == device.attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
    return value == nullptr ? std::string_view() : *value;
  };
  if (!device.is_gpu()) return 0;
  const bool is_mig = text("type") == "mig";
  if (is_mig && !text("profile").empty()) return parts_of_profile(text("profile"));
  const std::int64_t parts = parts_by_name(device.name);
  return is_mig && parts == kWholeGpu ? parts_of_profile("") : parts;
}

// Where a device is attached.
struct Attachment {
  Attachment() = default;
  explicit Attachment(const Entry& entry) : root(entry.text("resource.kubernetes.io/pcieRoot")) {
    for (const std::string_view name : {"resource.kubernetes.io/numaNode", "numaNode", "numa"}) {
      const auto* number = std::get_if<std::int64_t>(entry.find(name));
      if (!numa && number != nullptr && *number >= 0 && *number <= INT16_MAX) {
        numa = static_cast<int>(*number);
      }
    }
  }

  bool is_known() const { return numa || !root.empty(); }
  Link link_to(const Attachment& other) const {
    if (!root.empty() && root == other.root) return {Link::Kind::pxb};
    return {numa && numa == other.numa ? Link::Kind::node : Link::Kind::sys};
  }

  std::string_view root;
  std::optional<int> numa;
};

// One physical GPU. Several devices may stand for it: the whole card, and its MIG partitions.
struct PublishedCard {
  std::string_view uuid;
  std::string_view bus_id;
  std::string_view stem;  // Such as "gpu-0", in the names of its devices.
  std::string_view pool;
  const Entry* whole = nullptr;
  Attachment attachment;
  std::vector<dra::DeviceIndex> devices;

  std::optional<std::int64_t> minor() const {
    return parse_integer(stem.substr(stem.rfind('-') + 1));
  }
};

std::vector<PublishedCard> list_cards(const dra::Inventory& inventory) {
  std::vector<PublishedCard> cards;
  for (dra::DeviceIndex index = 0; index < inventory.devices.size(); ++index) {
    const Entry& entry = inventory.devices[index];
    if (!entry.device->is_gpu()) continue;
    const bool is_whole = parts_of_device(*entry.device) == kWholeGpu;
    const std::string_view name = entry.device->name;
    PublishedCard seen{.uuid = entry.text(is_whole ? "uuid" : "parentUUID"),
                       .bus_id = entry.text("resource.kubernetes.io/pciBusID"),
                       .stem = name.substr(0, name.find(kMigInfix)),
                       .pool = entry.pool};
    auto card = std::ranges::find_if(cards, [&](const PublishedCard& each) {
      if (!each.uuid.empty() && !seen.uuid.empty()) return each.uuid == seen.uuid;
      return each.stem == seen.stem && each.pool == seen.pool;
    });
    if (card == cards.end()) card = cards.insert(card, seen);
    if (card->bus_id.empty()) card->bus_id = seen.bus_id;
    if (!card->attachment.is_known()) card->attachment = Attachment(entry);
    if (is_whole && card->whole == nullptr) card->whole = &entry;
    card->devices.push_back(index);
  }
  const bool has_bus_ids =
      std::ranges::none_of(cards, &std::string_view::empty, &PublishedCard::bus_id);
  std::ranges::stable_sort(cards, {}, [&](const PublishedCard& card) {
    return std::tuple(has_bus_ids ? to_lower(card.bus_id) : "", card.minor());
  });
  cards.resize(std::min(cards.size(), kMaxGpusPerNode));
  return cards;
}

std::optional<GpuIndex> find_by_uuid(const PublishedCard& card, const Topology& topology) {
  const auto gpu = std::ranges::find(topology.gpus, card.uuid, &Gpu::uuid);
  if (card.uuid.empty() || gpu == topology.gpus.end()) return std::nullopt;
  return static_cast<GpuIndex>(gpu - topology.gpus.begin());
}

bool have_known_uuids(std::span<const PublishedCard> cards, const Topology& topology) {
  return std::ranges::all_of(
      cards, [&](const PublishedCard& card) { return find_by_uuid(card, topology).has_value(); });
}

std::string_view name_nic(const Entry& entry) {
  const std::string_view rdma_device = entry.text("rdmaDevice");
  return rdma_device.empty() ? entry.text("ifName") : rdma_device;
}

Gpu describe_card(const PublishedCard& card, const dra::Inventory& inventory) {
  const Entry& entry =
      card.whole != nullptr ? *card.whole : inventory.devices[card.devices.front()];
  Gpu gpu{.numa = card.attachment.numa,
          .uuid = std::string(card.uuid),
          .model = std::string(entry.text("productName"))};
  std::ranges::replace(gpu.model, ' ', '-');  // As in the label nvidia.com/gpu.product.
  const auto memory = entry.device->capacities.find("memory");
  if (card.whole != nullptr && memory != entry.device->capacities.end()) {
    gpu.memory_mib = memory->second.value / kThousandthsInAMib;
  }
  return gpu;
}

// The topology's own links win, if it lists the device as a NIC.
std::vector<Link> link_to_cards(const Entry& entry, const Topology& topology,
                                std::span<const Attachment> cards) {
  const auto nic = std::ranges::find(topology.nics, name_nic(entry));
  const bool is_listed = nic != topology.nics.end() && !topology.nic_links.empty();
  const Attachment attachment(entry);
  std::vector<Link> links;
  for (GpuIndex card = 0; card < cards.size() && (is_listed || attachment.is_known()); ++card) {
    links.push_back(
        is_listed ? topology.nic_links[card][static_cast<std::size_t>(nic - topology.nics.begin())]
                  : attachment.link_to(cards[card]));
  }
  return links;
}

}  // namespace

// A share is as large as its largest fraction of any capacity.
std::int64_t gpu_parts_of(const dra::Device& device, bool is_share, const dra::Amounts& consumed) {
  const std::int64_t parts = parts_of_device(device);
  if (!is_share || parts == 0) return parts;
  long double most = 0;
  for (const auto& [name, amount] : consumed) {
    const auto capacity = device.capacities.find(name);
    if (capacity == device.capacities.end() || capacity->second.value <= 0) continue;
    most = std::max(most, static_cast<long double>(amount) * parts / capacity->second.value);
  }
  return std::max<std::int64_t>(static_cast<std::int64_t>(std::min<long double>(most, parts)), 1);
}

std::int64_t guess_gpu_parts(const dra::DeviceResult& result) {
  return gpu_parts_of({.driver = result.id.driver, .name = result.id.name}, result.is_share, {});
}

Topology infer_topology(const dra::Inventory& inventory) {
  const std::vector<PublishedCard> cards = list_cards(inventory);
  Topology topology = Topology::alike(cards.size());
  for (GpuIndex card = 0; card < cards.size(); ++card) {
    topology.gpus[card] = describe_card(cards[card], inventory);
    for (GpuIndex peer = 0; peer < cards.size(); ++peer) {
      if (peer == card) continue;
      topology.links[card][peer] = cards[card].attachment.link_to(cards[peer].attachment);
    }
  }
  for (const Entry& entry : inventory.devices) {
    const Attachment attachment(entry);
    const bool is_an_rdma_nic = entry.device->driver == dra::kNetworkDriver &&
                                !entry.text("rdmaDevice").empty() && attachment.is_known();
    if (!is_an_rdma_nic || topology.nics.size() == kMaxNicsPerNode) continue;
    topology.nics.emplace_back(name_nic(entry));
    topology.nic_links.resize(cards.size());
    for (GpuIndex card = 0; card < cards.size(); ++card) {
      topology.nic_links[card].push_back(attachment.link_to(cards[card].attachment));
    }
  }
  return topology;
}

bool joins_by_uuid(const dra::Inventory& inventory, const Topology& topology) {
  return have_known_uuids(list_cards(inventory), topology);
}

std::optional<GpuVendor> find_vendor(const dra::Inventory& inventory) {
  for (const Entry& entry : inventory.devices) {
    if (entry.device->driver == dra::kNvidiaDriver) return GpuVendor::nvidia;
    if (entry.device->driver == dra::kAmdDriver) return GpuVendor::amd;
  }
  return std::nullopt;
}

DeviceLayout::DeviceLayout(const dra::Inventory& inventory, const Topology& topology)
    : cards(inventory.devices.size()), links(inventory.devices.size()) {
  const std::vector<PublishedCard> published = list_cards(inventory);
  const bool has_uuids = have_known_uuids(published, topology);
  std::vector<Attachment> attachments(topology.gpus.size());
  GpuSet joined;
  for (std::size_t position = 0; position < published.size(); ++position) {
    const PublishedCard& card = published[position];
    GpuIndex index = position;
    if (has_uuids) {
      index = *find_by_uuid(card, topology);
    } else if (published.size() != topology.gpus.size()) {
      index = static_cast<GpuIndex>(card.minor().value_or(kMaxGpusPerNode));
    }
    if (index >= topology.gpus.size() || joined.has(index)) continue;
    joined.add(index);
    if (card.whole != nullptr) whole_cards.add(index);
    for (const dra::DeviceIndex device : card.devices) cards[device] = index;
    attachments[index] = card.attachment;
    if (!card.attachment.numa) attachments[index].numa = topology.gpus[index].numa;
  }
  for (dra::DeviceIndex device = 0; device < links.size(); ++device) {
    const Entry& entry = inventory.devices[device];
    if (!entry.device->is_gpu()) links[device] = link_to_cards(entry, topology, attachments);
  }
}

GpuSet list_cards_beside(const DeviceLayout& layout, dra::DeviceIndex device) {
  GpuSet beside;
  for (GpuIndex card = 0; card < layout.links[device].size(); ++card) {
    if (layout.links[device][card].is_under_one_switch()) beside.add(card);
  }
  return beside;
}

}  // namespace weft
