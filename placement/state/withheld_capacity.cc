#include "placement/state/withheld_capacity.h"

#include <algorithm>
#include <functional>
#include <set>

namespace weft {
namespace {

// Combines the entry of each of the devices with it. An entry that is missing is added first.
void combine_devices(Allocation& sum, const ClaimedDevices& devices, const auto& combine) {
  if (devices.empty()) return;
  ClaimedDevices all = *sum.devices;
  for (const ClaimedDevice& device : devices) {
    auto entry = std::ranges::find(all, device.id, &ClaimedDevice::id);
    if (entry == all.end()) {
      entry = all.insert(entry, ClaimedDevice{{device.id, "", device.is_share}});
    }
    for (const auto& [name, amount] : device.consumed) {
      entry->consumed[name] = combine(entry->consumed[name], amount);
    }
  }
  sum.devices = std::move(all);
}

void subtract_devices(Allocation& sum, const ClaimedDevices& less) {
  if (sum.devices->empty()) return;
  ClaimedDevices rest = *sum.devices;
  for (const ClaimedDevice& device : less) {
    const auto entry = std::ranges::find(rest, device.id, &ClaimedDevice::id);
    if (entry == rest.end()) continue;
    for (const auto& [name, amount] : device.consumed) entry->consumed[name] -= amount;
    std::erase_if(entry->consumed, [](const auto& each) { return each.second <= 0; });
    if (entry->consumed.empty() || !device.is_share) rest.erase(entry);
  }
  sum.devices = std::move(rest);
}

void add_to(Allocation& sum, const Allocation& more) {
  combine_devices(sum, *more.devices, std::plus());
  sum.resources += more.resources;
  sum.gpus = sum.gpus | more.gpus;
  add_slices(sum.slices, more.slices);
  sum.ports.insert(sum.ports.end(), more.ports.begin(), more.ports.end());
}

// Amounts may fall below zero.
void subtract_from(Allocation& sum, const Allocation& less) {
  subtract_devices(sum, *less.devices);
  sum.resources -= less.resources;
  sum.gpus = sum.gpus - less.gpus;
  for (const auto& [key, amount] : less.slices) {
    sum.slices[key] -= amount;
    // A serving share frees capacity for a batch share, and the other way round.
    sum.slices[{key.card, key.resource, !key.serves}] -= amount;
  }
}

void raise_to(Allocation& withheld, Allocation least) {
  combine_devices(withheld, *least.devices, std::ranges::max);
  withheld.resources.raise_to(least.resources);
  withheld.gpus = withheld.gpus | least.gpus;
  for (const auto& [key, amount] : least.slices) {
    if (amount > 0) withheld.slices[key] = std::max(withheld.slices[key], amount);
  }
  withheld.resources.gpus = std::max<std::int64_t>(withheld.resources.gpus, withheld.gpus.size());
  withheld.ports = std::move(least.ports);
}

}  // namespace

WithheldByNode find_uncovered(const Cluster& cluster, const Accounting& accounting,
                              std::span<const ReservedCapacity> reserved, const NodeFilter& only) {
  WithheldByNode due_so_far;
  WithheldByNode withheld;
  for (auto due = reserved.begin(); due != reserved.end(); ++due) {
    std::set<NodeId> nodes;
    for (const std::span<const Allocation> some : due->allocations) {
      for (const Allocation& allocation : some) {
        if ((only && !only->contains(allocation.node)) || !cluster[allocation.node].exists) {
          continue;
        }
        nodes.insert(allocation.node);
        add_to(due_so_far[allocation.node], allocation);
      }
    }
    for (const NodeId node : nodes) {
      cluster.count_steps(10);
      Allocation uncovered = due_so_far[node];
      for (const Pod* pod : accounting.pods_on_node(node)) {
        const auto covers = [&](const ReservedCapacity& each) { return each.is_covered_by(*pod); };
        if (std::any_of(reserved.begin(), due + 1, covers)) {
          subtract_from(uncovered, *pod->allocation);
        }
      }
      withheld[node].node = node;
      raise_to(withheld[node], std::move(uncovered));
    }
  }
  std::erase_if(withheld, [](const auto& each) { return each.second == Allocation{each.first}; });
  return withheld;
}

void WithheldCapacity::set(WithheldByNode withheld) {
  const auto is_in = [](const WithheldByNode& some, const Allocation& allocation) {
    const auto found = some.find(allocation.node);
    return found != some.end() && found->second == allocation;
  };
  for (const auto& [node, allocation] : withheld_) {
    if (!is_in(withheld, allocation)) cluster_.lift(allocation);
  }
  for (const auto& [node, allocation] : withheld) {
    if (!is_in(withheld_, allocation)) cluster_.allocate(allocation);
  }
  withheld_ = std::move(withheld);
}

void WithheldCapacity::set_expected_pods(std::vector<Allocation> pods) {
  const auto [gone, added] = std::ranges::mismatch(expected_pods_, pods);
  for (const Allocation& each : std::span(gone, expected_pods_.end())) cluster_.lift(each);
  for (const Allocation& each : std::span(added, pods.end())) cluster_.allocate(each);
  expected_pods_ = std::move(pods);
}

}  // namespace weft
