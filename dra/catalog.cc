#include "dra/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace weft::dra {
namespace {

using Slices = std::vector<const ResourceSlice*>;

// Every class can be asked for by this prefix and its name.
constexpr std::string_view kImplicitResource = "deviceclass.resource.kubernetes.io/";

// Only a pool's newest generation counts.
Slices list_newest(const std::map<std::string, ResourceSlice>& pool) {
  Slices newest;
  for (const ResourceSlice& slice : pool | std::views::values) {
    if (!newest.empty() && slice.generation > newest.front()->generation) newest.clear();
    if (newest.empty() || slice.generation == newest.front()->generation) newest.push_back(&slice);
  }
  std::ranges::sort(newest, {}, &ResourceSlice::name);
  return newest;
}

// Visits each device of the slices, and says whether it is remote.
void for_each_device(const Slices& slices, const auto& visit) {
  std::map<std::string_view, std::set<std::string_view>> nodes_by_counter_set;
  for (const ResourceSlice* slice : slices) {
    for (const PublishedDevice& each : slice->devices) {
      for (const auto& [set, amounts] : each.device->counters) {
        nodes_by_counter_set[set].insert(each.node);
      }
    }
  }
  const auto spans_nodes = [&](const auto& set) {
    return nodes_by_counter_set[set.first].size() > 1;
  };
  for (const ResourceSlice* slice : slices) {
    for (const PublishedDevice& each : slice->devices) {
      visit(each, each.node.empty() || std::ranges::any_of(each.device->counters, spans_nodes));
    }
  }
}

bool selects(const DeviceId& selector, const DeviceId& id) {
  const auto accepts = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  return accepts(selector.driver, id.driver) && accepts(selector.pool, id.pool) &&
         accepts(selector.name, id.name);
}

using CounterPositions = std::map<std::pair<std::string_view, std::string_view>, std::size_t>;

CounterPositions add_counters(const Slices& slices, Inventory& inventory) {
  CounterPositions positions;
  for (const ResourceSlice* slice : slices) {
    for (const auto& [set, amounts] : slice->counter_sets) {
      for (const auto& [name, amount] : amounts) {
        positions[{set, name}] = inventory.counters.size();
        inventory.counters.push_back(amount);
      }
    }
  }
  return positions;
}

// Returns false if the pool lacks a counter that the device consumes.
bool link_counters(Inventory::Entry& entry, const CounterPositions& positions) {
  for (const auto& [set, amounts] : entry.device->counters) {
    for (const auto& [name, amount] : amounts) {
      const auto position = positions.find({set, name});
      if (position == positions.end()) return false;
      entry.counters.emplace_back(position->second, amount);
    }
  }
  return true;
}

}  // namespace

void Catalog::upsert(ResourceSlice slice) {
  const PoolId id{slice.driver, slice.pool};
  pools_by_slice_[slice.uid] = id;
  edit_pool(id, [&](Pool& pool) { pool[slice.uid] = slice; });
}

void Catalog::upsert(DeviceClass device_class) {
  DeviceClass& known = classes_[device_class.name];
  if (known == device_class) return;
  known = std::move(device_class);
  have_kinds_changed_ = true;
  change_all_nodes();
}

void Catalog::upsert(DeviceTaintRule rule) {
  DeviceTaintRule& known = rules_[rule.uid];
  if (known == rule) return;
  known = std::move(rule);
  change_all_nodes();
}

void Catalog::remove(const std::string& uid) {
  if (const auto slice = pools_by_slice_.extract(uid)) {
    edit_pool(slice.mapped(), [&](Pool& pool) { pool.erase(uid); });
  } else if (rules_.erase(uid) > 0) {
    change_all_nodes();
  } else if (std::erase_if(classes_, [&](const auto& each) { return each.second.uid == uid; }) >
             0) {
    have_kinds_changed_ = true;
    change_all_nodes();
  }
}

void Catalog::edit_pool(const PoolId& id, const std::function<void(Pool&)>& edit) {
  const Pool before = pools_[id];
  edit(pools_[id]);
  if (pools_[id] == before) return;
  // The new devices are counted first, so that a kind that stays never seems to go.
  index_pool(id, pools_[id], 1);
  index_pool(id, before, -1);
  if (pools_[id].empty()) pools_.erase(id);
}

void Catalog::index_pool(const PoolId& id, const Pool& pool, int times) {
  for_each_device(list_newest(pool), [&](const PublishedDevice& each, bool is_remote) {
    const auto [kind, is_new] =
        kinds_.try_emplace({each.device.get(), is_remote}, CountedKind{{{each.device}, is_remote}});
    kind->second.devices += times;
    have_kinds_changed_ = have_kinds_changed_ || is_new || kind->second.devices == 0;
    if (kind->second.devices == 0) kinds_.erase(kind);
    if (is_remote) return;
    changed_nodes_.insert(each.node);
    std::map<PoolId, int>& pools = pools_by_node_[each.node];
    pools[id] += times;
    if (pools[id] == 0) pools.erase(id);
    if (pools.empty()) pools_by_node_.erase(each.node);
  });
}

void Catalog::change_all_nodes() {
  for (const auto& [node, pools] : pools_by_node_) changed_nodes_.insert(node);
}

Inventory Catalog::list_devices_on(const std::string& node) const {
  Inventory inventory;
  const auto pools = pools_by_node_.find(node);
  if (pools == pools_by_node_.end()) return inventory;
  for (const auto& [id, devices] : pools->second) add_pool(id, node, inventory);
  add_extended_resources(inventory);
  return inventory;
}

void Catalog::add_pool(const PoolId& id, const std::string& node, Inventory& inventory) const {
  const Slices slices = list_newest(pools_.at(id));
  const CounterPositions positions = add_counters(slices, inventory);
  const std::size_t first = inventory.devices.size();
  std::set<std::string_view> names;
  std::string problem;
  for_each_device(slices, [&](const PublishedDevice& each, bool is_remote) {
    const std::string& name = each.device->name;
    if (!names.insert(name).second) problem = fmt::format("lists device {} twice", quote(name));
    if (is_remote || each.node != node) return;
    Inventory::Entry& entry = inventory.devices.emplace_back(Inventory::Entry{each, id.second});
    if (!link_counters(entry, positions)) problem = "lacks a counter that its devices consume";
    for (const DeviceTaintRule& rule : rules_ | std::views::values) {
      if (applies_to(rule, entry)) entry.rule_taints.push_back(rule.taint);
    }
  });
  if (std::ssize(slices) != slices.front()->slices_in_pool) {
    problem = fmt::format("is incomplete, with {} of its {}", slices.size(),
                          count_of(slices.front()->slices_in_pool, "ResourceSlice"));
  }
  if (problem.empty()) return;
  inventory.problem = fmt::format("a pool of {} that {}", printable(id.first), problem);
  for (Inventory::Entry& entry : std::span(inventory.devices).subspan(first)) {
    entry.is_usable = false;
  }
}

bool Catalog::applies_to(const DeviceTaintRule& rule, const Inventory::Entry& entry) const {
  const auto is_met = [&](const Selector& each) { return each.evaluate(entry).is_met; };
  if (!rule.selector || !selects(*rule.selector, entry.id())) return false;
  const DeviceClass* its_class = find_class(rule.class_name);
  const bool is_of_the_class = its_class == nullptr
                                   ? rule.class_name.empty()
                                   : std::ranges::all_of(its_class->selectors, is_met);
  return is_of_the_class && std::ranges::all_of(rule.selectors, is_met);
}

// Of several classes with one `extendedResourceName`, Kubernetes uses the newest, and then the
// first by name.
void Catalog::add_extended_resources(Inventory& inventory) const {
  std::map<std::string, const DeviceClass*> by_resource;
  for (const DeviceClass& each : classes_ | std::views::values) {
    by_resource[std::string(kImplicitResource) + each.name] = &each;
    if (each.extended_resource.empty()) continue;
    const DeviceClass*& newest = by_resource[each.extended_resource];
    if (newest == nullptr || newest->created < each.created) newest = &each;
  }
  std::map<const DeviceClass*, std::int64_t> counts;
  for (const auto& [name, its_class] : by_resource) {
    const auto [count, is_new] = counts.try_emplace(its_class);
    if (is_new) {
      count->second = Eligibility(inventory, {.selectors = its_class->selectors}).selected;
    }
    if (count->second == 0) continue;
    inventory.extended_resources.push_back({name, its_class->selectors, count->second});
  }
}

const DeviceClass* Catalog::find_class(const std::string& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : &found->second;
}

void Catalog::for_each_kind(const std::function<void(const Kind&)>& visit) const {
  for (const CountedKind& kind : kinds_ | std::views::values) visit(kind);
}

std::vector<ResourceSlice> Catalog::list_slices() const {
  std::vector<ResourceSlice> slices;
  for (const Pool& pool : pools_ | std::views::values) {
    std::ranges::copy(pool | std::views::values, std::back_inserter(slices));
  }
  return slices;
}

}  // namespace weft::dra
