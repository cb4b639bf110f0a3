#include "placement/cluster/node_devices.h"

#include <algorithm>
#include <set>

namespace weft {
namespace {

std::int64_t count_plain_gpus(const Request& request) {
  return request.resources.gpus - (request.claims ? request.claims->least.gpus : 0);
}

// kube-scheduler takes a resource from DRA only on a node that has none of it from a device plugin.
std::vector<int> list_extended(const Node& node, const Request& request) {
  std::vector<int> amounts;
  if (!node.dra.allocator) return amounts;
  const std::int64_t gpus = node.sharing.gpus_are_extended ? count_plain_gpus(request) : 0;
  if (gpus == 0 && request.resources.others.empty()) return amounts;
  const auto& offered = node.spec.inventory->extended_resources;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    const std::string& name = offered[i].name;
    const std::int64_t amount =
        name == gpu_resource_of(node.spec.vendor) ? gpus : request.resources.other(name);
    if (amount == 0 || node.spec.allocatable.other(name) > 0) continue;
    amounts.resize(offered.size());
    amounts[i] = static_cast<int>(std::min(amount, offered[i].devices + 1));
  }
  return amounts;
}

DeviceAsk ask_if_empty(const Node& node, const Request& request, Locality locality) {
  return {request.claims, list_extended(node, request), locality, nullptr,
          GpuSet::first(node.topology.gpus.size()) - node.sharing.cards};
}

// A card is closed if it is taken whole, or in part by anything but devices.
DeviceAsk ask_now(const Node& node, const Request& request) {
  DeviceAsk ask = ask_if_empty(node, request, request.locality);
  ask.taken = node.dra.taken;
  ask.closed_cards =
      ask.closed_cards | node.usage.gpus() | (node.usage.sliced_cards() - node.dra.cards);
  return ask;
}

// A claim that reads identifiers cannot share its answers with other nodes.
const DeviceAllocator& allocator_for(const Node& node, const Request& request) {
  if (!request.claims || !request.claims->reads_identifiers) return *node.dra.allocator;
  if (!node.dra.own_allocator) {
    node.dra.own_allocator = std::make_shared<DeviceAllocator>(
        node.spec.inventory, node.dra.allocator->layout(), node.devices);
  }
  return *node.dra.own_allocator;
}

// A node without devices suits only claims that need none of its own.
DeviceAllocator::Selection select_nothing(const Request& request) {
  const auto may_take_nothing = [](const std::vector<dra::DeviceRequest>& alternatives) {
    return std::ranges::any_of(alternatives, &dra::DeviceRequest::is_optional);
  };
  const bool fits =
      !request.claims || std::ranges::all_of(request.claims->claims, [&](const auto& claim) {
        return std::ranges::all_of(claim.requests, may_take_nothing);
      });
  static const auto nothing = std::make_shared<const DeviceSelection>();
  return fits ? nothing : nullptr;
}

// Returns nothing if the node lacks the device.
std::optional<dra::Take> to_take(const Node& node, const dra::DeviceResult& result) {
  const auto index = node.spec.inventory ? node.spec.inventory->find(result.id) : std::nullopt;
  if (!index) return std::nullopt;
  return dra::Take{*index, result.is_share, result.consumed};
}

// Pods that share a claim each list its devices, which count once.
void add_takes(const Node& node, const ClaimedDevices& devices, std::set<std::string_view>& shares,
               std::vector<dra::Take>& takes) {
  for (const ClaimedDevice& device : devices) {
    if (!device.share_id.empty() && !shares.insert(device.share_id).second) continue;
    if (auto take = to_take(node, device)) takes.push_back(*std::move(take));
  }
}

bool can_take(const Node& node, const ClaimedDevices& devices, std::span<const dra::Take> taken) {
  if (devices.empty()) return true;
  std::vector<dra::Take> takes;
  std::set<std::string_view> shares;
  add_takes(node, devices, shares, takes);
  return takes.size() == devices.size() &&
         dra::DeviceUsage(*node.spec.inventory, taken).add_if_free(takes);
}

}  // namespace

bool takes_devices(const Node& node, const Request& request) {
  return request.claims || (node.dra.allocator && !list_extended(node, request).empty());
}

std::int64_t count_plugin_gpus(const Node& node, const Request& request) {
  return node.sharing.gpus_are_extended ? 0 : count_plain_gpus(request);
}

DeviceAllocator::Selection select_devices(const Node& node, const Request& request) {
  if (!node.dra.allocator) return select_nothing(request);
  return allocator_for(node, request).select(ask_now(node, request));
}

DeviceAllocator::Selection select_devices_if_empty(const Node& node, const Request& request,
                                                   Locality locality) {
  if (!node.dra.allocator) return select_nothing(request);
  return allocator_for(node, request).select(ask_if_empty(node, request, locality));
}

ClaimedDevices select_for_claim(const Node& node, const Request& request, std::size_t claim,
                                GpuSet cards) {
  if (!node.dra.allocator) return {};
  DeviceProblem problem;
  problem.add(*node.spec.inventory, request.claims->claims[claim], claim);
  const DeviceAsk ask = ask_now(node, request);
  const GpuSet closed =
      cards.empty() ? ask.closed_cards : GpuSet::first(node.topology.gpus.size()) - cards;
  const auto found = search_devices(problem, {*node.spec.inventory, node.dra.allocator->layout(),
                                              *node.devices, ask.takes(), closed});
  return found ? name_devices(node, *found) : ClaimedDevices();
}

int count_selections(const Node& node, const Request& request, int limit) {
  if (!node.dra.allocator) return select_nothing(request) ? limit : 0;
  return allocator_for(node, request).count(ask_now(node, request), limit);
}

int count_selections_if_empty(const Node& node, const Request& request, int limit) {
  if (!node.dra.allocator) return select_nothing(request) ? limit : 0;
  return allocator_for(node, request).count(ask_if_empty(node, request, {}), limit);
}

std::int64_t parts_on(const Node& node, const Request& request) {
  const std::int64_t estimate = node.parts_of(request.resources);
  if (!takes_devices(node, request)) return estimate;
  DeviceAllocator::Selection selection = select_devices(node, request);
  if (!selection) selection = select_devices_if_empty(node, request);
  if (!selection) return estimate;
  const std::int64_t replaced = request.resources.gpus - count_plugin_gpus(node, request);
  return estimate - replaced * kWholeGpu - request.resources.gpu_parts + selection->parts +
         (request.claims ? request.claims->other_parts : 0);
}

ClaimedDevices name_devices(const Node& node, const DeviceSelection& selection) {
  ClaimedDevices devices;
  for (const DeviceSelection::Pick& pick : selection.picks) {
    const dra::DeviceId id = node.spec.inventory->devices[pick.device].id();
    devices.push_back(
        {{id, pick.request, pick.is_share, pick.consumed}, pick.claim, pick.is_forecast});
  }
  return devices;
}

void add_devices(Allocation& allocation, const Node& node, const Request& request,
                 ClaimedDevices devices) {
  Resources& resources = allocation.resources;
  resources.gpus = count_plugin_gpus(node, request);
  resources.gpu_parts = request.claims ? request.claims->other_parts : 0;
  for (const ClaimedDevice& device : devices) {
    const std::optional<dra::Take> take = to_take(node, device);
    const std::int64_t parts =
        take ? gpu_parts_of(*node.spec.inventory->devices[take->device].device, device.is_share,
                            device.consumed)
             : guess_gpu_parts(device);
    const bool is_whole = parts == kWholeGpu && !device.is_share;
    if (device.is_charged) {
      (is_whole ? resources.gpus : resources.gpu_parts) += is_whole ? 1 : parts;
    }
    const auto card = take ? node.dra.allocator->layout().cards[take->device] : std::nullopt;
    if (card && is_whole) {
      allocation.gpus.add(*card);
    } else if (card) {
      allocation.slices[{*card, "", request.serves}] += device.is_charged ? parts : 1;
    }
  }
  allocation.devices = std::move(devices);
}

Allocation without_devices(Allocation allocation, const Node& node, const Request& request) {
  Allocation of_devices;
  add_devices(of_devices, node, request, *allocation.devices);
  allocation.devices = {};
  allocation.resources = request.resources;
  allocation.gpus = allocation.gpus - of_devices.gpus;
  for (const auto& [key, amount] : of_devices.slices) allocation.slices.erase(key);
  return allocation;
}

bool are_free_beside(const Node& node, const ClaimedDevices& devices, const ClaimedDevices& taken) {
  std::vector<dra::Take> takes;
  std::set<std::string_view> shares;
  add_takes(node, taken, shares, takes);
  return can_take(node, devices, takes);
}

bool are_devices_free(const Node& node, const ClaimedDevices& devices) {
  if (devices.empty()) return true;
  const DeviceAsk ask = ask_now(node, {});
  return can_take(node, devices, ask.takes()) &&
         std::ranges::none_of(devices, [&](const ClaimedDevice& device) {
           const auto card = node.dra.allocator->layout().cards[to_take(node, device)->device];
           return card && ask.closed_cards.has(*card);
         });
}

bool do_devices_meet(const Node& node, const Request& request, const ClaimedDevices& devices) {
  if (!node.dra.allocator) return devices.empty() && select_nothing(request);
  if (!are_devices_free(node, devices)) return false;
  // A pod that was planned for a device plugin has no devices yet.
  if (devices.empty() && !list_extended(node, request).empty()) return false;
  std::vector<DeviceSelection::Pick> picks;
  for (const ClaimedDevice& device : devices) {
    const bool is_wefts = device.claim != ClaimedDevice::kUnnamedClaim &&
                          !request.claims->claims[device.claim].is_delegated();
    if (is_wefts) picks.push_back({*to_take(node, device), device.claim, device.request});
  }
  return allocator_for(node, request).confirm(ask_now(node, request), picks);
}

void count_taken_devices(Node& node) {
  std::vector<dra::Take> takes;
  std::set<std::string_view> shares;
  for (const Sparse<ClaimedDevices>& devices : node.usage.devices()) {
    add_takes(node, *devices, shares, takes);
  }
  node.dra.cards = {};
  for (const dra::Take& take : takes) {
    if (const auto card = node.dra.allocator->layout().cards[take.device]) {
      node.dra.cards.add(*card);
    }
  }
  node.dra.taken = node.dra.allocator ? node.dra.allocator->share(std::move(takes)) : nullptr;
}

}  // namespace weft
