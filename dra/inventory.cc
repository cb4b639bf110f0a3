#include "dra/inventory.h"

#include <algorithm>

namespace weft::dra {
namespace {

Match evaluate_all(const std::vector<Selector>& selectors, const PublishedDevice& device) {
  for (const Selector& selector : selectors) {
    if (Match match = selector.evaluate(device); !match.is_met) return match;
  }
  return {.is_met = true};
}

bool are_in_one_pool(const Inventory::Entry& a, const Inventory::Entry& b) {
  return a.pool == b.pool && a.device->driver == b.device->driver;
}

}  // namespace

std::optional<DeviceIndex> Inventory::find(const DeviceId& id) const {
  for (DeviceIndex index = 0; index < devices.size(); ++index) {
    const Entry& entry = devices[index];
    if (entry.device->name == id.name && entry.pool == id.pool &&
        entry.device->driver == id.driver) {
      return index;
    }
  }
  return std::nullopt;
}

// kube-scheduler goes through a pool in order, and gives up at a device on which a selector fails.
// So the rest of that pool is not eligible either.
Eligibility::Eligibility(const Inventory& inventory, const DeviceRequest& request) {
  const Inventory::Entry* failed = nullptr;
  const auto is_tolerated = [&](const DeviceTaint& taint) { return request.tolerates(taint); };
  for (DeviceIndex index = 0; index < inventory.devices.size(); ++index) {
    const Inventory::Entry& entry = inventory.devices[index];
    if (!entry.is_usable || (failed != nullptr && are_in_one_pool(*failed, entry))) continue;
    Match match = evaluate_all(request.selectors, entry);
    if (!match.error.empty()) failed = &entry;
    if (error.empty()) error = std::move(match.error);
    std::optional<Amounts> consumed =
        match.is_met ? request.consumption_of(*entry.device) : std::nullopt;
    if (!consumed) continue;
    ++selected;
    if (std::ranges::all_of(entry.device->taints, is_tolerated) &&
        std::ranges::all_of(entry.rule_taints, is_tolerated)) {
      takes.push_back({index, entry.device->is_shareable, *std::move(consumed)});
    }
  }
}

DeviceUsage::DeviceUsage(const Inventory& inventory, std::span<const Take> taken)
    : inventory_(inventory), uses_(inventory.devices.size()), counters_(inventory.counters.size()) {
  for (const Take& take : taken) add(take);
}

bool DeviceUsage::admits(const Take& take) const {
  const Inventory::Entry& entry = inventory_.devices[take.device];
  const Use& use = uses_[take.device];
  if (use.owners > 0 || (use.shares > 0 && !take.is_share)) return false;
  for (const auto& [name, amount] : take.consumed) {
    const auto capacity = entry.device->capacities.find(name);
    const auto used = use.consumed.find(name);
    if (capacity == entry.device->capacities.end() ||
        amount > capacity->second.value - (used == use.consumed.end() ? 0 : used->second)) {
      return false;
    }
  }
  // A shared device consumes its counters once.
  return use.shares > 0 || std::ranges::all_of(entry.counters, [this](const auto& consumed) {
           return consumed.second <=
                  inventory_.counters[consumed.first] - counters_[consumed.first];
         });
}

bool DeviceUsage::add_if_free(std::span<const Take> takes) {
  return std::ranges::all_of(takes, [this](const Take& take) {
    const bool is_free = admits(take);
    if (is_free) add(take);
    return is_free;
  });
}

void DeviceUsage::adjust(const Take& take, int times) {
  Use& use = uses_[take.device];
  const bool was_in_use = use.owners + use.shares > 0;
  (take.is_share ? use.shares : use.owners) += times;
  for (const auto& [name, amount] : take.consumed) use.consumed[name] += times * amount;
  if (was_in_use == (use.owners + use.shares > 0)) return;
  for (const auto& [counter, amount] : inventory_.devices[take.device].counters) {
    counters_[counter] += times * amount;
  }
}

}  // namespace weft::dra
