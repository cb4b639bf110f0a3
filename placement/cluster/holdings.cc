#include "placement/cluster/holdings.h"

#include <algorithm>

#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

Allocation allocation_without_devices(const PodSpec& pod, NodeId id, const Node& node) {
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
  // The Binding of a pod that has both claims and a device plugin's GPUs names only the latter.
  const std::int64_t whole =
      pod.devices->empty() ? request.resources.gpus : count_plugin_gpus(node, request);
  if (!sharing.gpus_are_slices && rest.size() == whole) allocation.gpus = rest;
  return allocation;
}

}  // namespace

Allocation allocation_of(const PodSpec& pod, NodeId id, const Node& node) {
  Allocation allocation = allocation_without_devices(pod, id, node);
  if (!pod.devices->empty()) add_devices(allocation, node, pod.request, *pod.devices);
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
