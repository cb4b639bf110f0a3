// What the drivers and the administrator have published: ResourceSlices, DeviceClasses and
// DeviceTaintRules. It joins the slices into pools, and the pools into each node's inventory.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dra/inventory.h"

namespace weft::dra {

struct ResourceSlice {
  std::string uid;
  std::string name;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  std::vector<PublishedDevice> devices;
  std::map<std::string, Amounts> counter_sets;

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceTaintRule {
  std::string uid;
  // An empty field of the selector matches every device, and an absent selector matches none.
  std::optional<DeviceId> selector;
  DeviceTaint taint;
  // Kubernetes 1.34 can narrow the selector further.
  std::string class_name;
  std::vector<Selector> selectors;

  bool operator==(const DeviceTaintRule&) const = default;
};

class Catalog {
 public:
  // A device that some slice has, without its identifiers. It is remote if several nodes can reach
  // it, or if it shares counters with another node's devices.
  struct Kind {
    PublishedDevice example;
    bool is_remote = false;
  };

  // Each of these replaces the object that has the same UID.
  void upsert(ResourceSlice slice);
  void upsert(DeviceClass device_class);
  void upsert(DeviceTaintRule rule);
  void remove(const std::string& uid);

  Inventory list_devices_on(const std::string& node) const;
  const DeviceClass* find_class(const std::string& name) const;
  void for_each_kind(const std::function<void(const Kind&)>& visit) const;

  // The nodes whose inventories may have changed since the last call.
  std::set<std::string> take_changed_nodes() { return std::exchange(changed_nodes_, {}); }
  // Whether the classes or the kinds of device have changed since the last call.
  bool take_change_of_kinds() { return std::exchange(have_kinds_changed_, false); }

  std::vector<ResourceSlice> list_slices() const;
  const std::map<std::string, DeviceClass>& classes() const { return classes_; }
  const std::map<std::string, DeviceTaintRule>& rules() const { return rules_; }

 private:
  using PoolId = std::pair<std::string, std::string>;  // The driver, and the pool's name.
  using Pool = std::map<std::string, ResourceSlice>;   // By UID.
  struct CountedKind : Kind {
    int devices = 0;
  };

  void edit_pool(const PoolId& id, const std::function<void(Pool&)>& edit);
  void index_pool(const PoolId& id, const Pool& pool, int times);
  void add_pool(const PoolId& id, const std::string& node, Inventory& inventory) const;
  bool applies_to(const DeviceTaintRule& rule, const Inventory::Entry& entry) const;
  void add_extended_resources(Inventory& inventory) const;
  void change_all_nodes();

  std::map<PoolId, Pool> pools_;
  std::map<std::string, PoolId> pools_by_slice_;
  std::map<std::string, std::map<PoolId, int>> pools_by_node_;  // With their devices there.
  std::map<std::pair<const Device*, bool>, CountedKind> kinds_;
  std::map<std::string, DeviceClass> classes_;    // By name.
  std::map<std::string, DeviceTaintRule> rules_;  // By UID.
  std::set<std::string> changed_nodes_;
  bool have_kinds_changed_ = false;
};

}  // namespace weft::dra
