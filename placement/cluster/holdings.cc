#include "placement/cluster/holdings.h"

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

// Finds a DRA device's card by its UUID. If that fails, it uses the number in the device's name,
// since NVIDIA's driver names a device after its minor number.
std::optional<GpuIndex> card_named(const std::string& device, const Node& node) {
  const auto uuid = node.spec.dra_devices.gpus.find(device);
  const std::vector<Gpu>& gpus = node.topology.gpus;
  if (uuid != node.spec.dra_devices.gpus.end() && !uuid->second.empty()) {
    const auto gpu = std::ranges::find(gpus, uuid->second, &Gpu::uuid);
    if (gpu != gpus.end()) return static_cast<GpuIndex>(gpu - gpus.begin());
  }
  const auto minor = parse_integer(std::string_view(device).substr(device.find('-') + 1));
  if (minor >= 0 && minor < std::ssize(gpus)) return static_cast<GpuIndex>(*minor);
  return std::nullopt;
}

}  // namespace

Allocation allocation_of(const PodSpec& pod, NodeId id, const Node& node) {
  const Request& request = pod.request;
  const Sharing& sharing = node.sharing;
  const auto reported = node.spec.holdings.find(pod.ref.uid);
  const Holding holding =
      reported != node.spec.holdings.end() ? reported->second : Holding{pod.gpus, pod.slices};
  Allocation allocation{id, request.resources, {}, request.ports};

  for (const Pool& pool : sharing.pools) {
    const std::int64_t wanted = sharing.wanted_of(pool, request.resources);
    std::vector<GpuIndex> cards;
    if (const auto stated = holding.slices.find(pool.resource); stated != holding.slices.end()) {
      cards = stated->second;
    } else if (holding.slices.empty() && holding.cards.size() == wanted) {
      for (const GpuIndex card : holding.cards) cards.push_back(card);
    }
    if (std::ssize(cards) != wanted) continue;
    for (const GpuIndex card : cards) {
      if (card < pool.on_card.size()) ++allocation.slices[{card, pool.resource, request.serves}];
    }
  }
  GpuSet rest = holding.cards - cards_of(allocation.slices);
  if (rest.empty() && node.topology.gpus.size() == 1 &&
      sharing.share_of(0, request.resources) > 0) {
    rest = {0};
  }
  if (const std::int64_t share =
          rest.size() == 1 ? sharing.share_of(rest.lowest(), request.resources) : 0;
      share > 0) {
    allocation.slices[{rest.lowest(), "", request.serves}] = share;
    return allocation;
  }
  for (const std::string& device : pod.claimed_devices) {
    if (const auto card = card_named(device, node)) rest.add(*card);
  }
  if (!sharing.gpus_are_slices && rest.size() == request.resources.gpus) allocation.gpus = rest;
  return allocation;
}

Holding holding_of(const Allocation& allocation) {
  Holding holding{allocation.gpus | cards_of(allocation.slices)};
  for (const auto& [key, count] : allocation.slices) {
    if (key.resource.empty()) continue;
    std::vector<GpuIndex>& cards = holding.slices[key.resource];
    cards.insert(cards.end(), static_cast<std::size_t>(count), key.card);
  }
  return holding;
}

GpuSet list_failed_gpus(const Node& node, const Allocation& allocation) {
  GpuSet failed;
  for (const GpuIndex card : holding_of(allocation).cards) {
    if (card < node.topology.gpus.size() && node.topology.gpus[card].healthy == false) {
      failed.add(card);
    }
  }
  return failed;
}

}  // namespace weft
