// The devices that one node has, over all drivers and pools, and what is taken of them.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dra/claim.h"

namespace weft::dra {

// A device's position in its Inventory.
using DeviceIndex = std::size_t;

struct Inventory {
  struct Entry : PublishedDevice {
    std::string pool;
    bool is_usable = true;                 // Its pool is complete and valid.
    std::vector<DeviceTaint> rule_taints;  // From DeviceTaintRules.
    // What it consumes, by position in Inventory::counters.
    std::vector<std::pair<std::size_t, std::int64_t>> counters;

    DeviceId id() const { return {device->driver, pool, device->name}; }
    bool operator==(const Entry&) const = default;
  };

  // A DeviceClass that pods may ask for as a plain resource, and that has devices here.
  struct ExtendedResource {
    std::string name;
    std::vector<Selector> selectors;
    std::int64_t devices = 0;

    auto operator<=>(const ExtendedResource&) const = default;
  };

  std::vector<Entry> devices;  // Pool by pool.
  std::vector<std::int64_t> counters;
  std::vector<ExtendedResource> extended_resources;
  std::string problem;  // Why some devices are not usable.

  std::optional<DeviceIndex> find(const DeviceId& id) const;

  bool operator==(const Inventory&) const = default;
};

// A device, or a share of one, that is taken or could be.
struct Take {
  DeviceIndex device = 0;
  bool is_share = false;
  Amounts consumed;

  auto operator<=>(const Take&) const = default;
};

// The devices of an inventory that a request accepts, whether or not they are free.
struct Eligibility {
  Eligibility(const Inventory& inventory, const DeviceRequest& request);

  std::vector<Take> takes;
  int selected = 0;   // How many devices meet its selectors and capacities, tainted ones too.
  std::string error;  // Of the first selector that failed on a device.
};

// Sums what is taken of an inventory, which must outlive it. What is observed may be more than
// exists, and that is counted correctly.
class DeviceUsage {
 public:
  explicit DeviceUsage(const Inventory& inventory, std::span<const Take> taken = {});

  bool admits(const Take& take) const;
  void add(const Take& take) { adjust(take, 1); }
  void remove(const Take& take) { adjust(take, -1); }
  // Adds the takes for as long as each is admitted, and returns whether all were.
  bool add_if_free(std::span<const Take> takes);

 private:
  struct Use {
    int owners = 0;
    int shares = 0;
    Amounts consumed;
  };

  void adjust(const Take& take, int times);

  const Inventory& inventory_;
  std::vector<Use> uses_;
  std::vector<std::int64_t> counters_;
};

}  // namespace weft::dra
