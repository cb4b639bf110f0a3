// A device that a DRA driver publishes in a ResourceSlice.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dra/attribute.h"

namespace weft::dra {

// Each GPU driver's name is also the name of its DeviceClass for whole GPUs.
inline constexpr std::string_view kNvidiaDriver = "gpu.nvidia.com";
inline constexpr std::string_view kAmdDriver = "gpu.amd.com";
inline constexpr std::string_view kNetworkDriver = "dra.net";
inline constexpr std::string_view kComputeDomainDriver = "compute-domain.nvidia.com";

struct DeviceId {
  std::string driver;
  std::string pool;
  std::string name;

  auto operator<=>(const DeviceId&) const = default;
};

struct DeviceTaint {
  std::string key;
  std::string value;
  std::string effect;

  auto operator<=>(const DeviceTaint&) const = default;
};

// One capacity of a device, with the policy by which a shared device rounds requests for it.
struct Capacity {
  std::int64_t value = 0;
  std::optional<std::int64_t> by_default;
  std::vector<std::int64_t> valid_values;  // Ascending.
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;
  std::int64_t step = 0;

  // What a request takes, or nothing if the policy or the capacity does not allow it.
  std::optional<std::int64_t> consumed_by(std::optional<std::int64_t> requested) const;

  auto operator<=>(const Capacity&) const = default;
};

// All that a device has in common with its counterpart on another node of the same hardware.
struct Device {
  std::string driver;
  std::string name;
  Attributes attributes;  // Without the identifiers.
  // Keyed by the names as published, since a request and its result must repeat those.
  std::map<std::string, Capacity, std::less<>> capacities;
  std::map<std::string, Amounts> counters;  // What it consumes of each counter set.
  std::vector<DeviceTaint> taints;
  bool is_shareable = false;  // `allowMultipleAllocations`.
  std::vector<std::string> binding_conditions;
  std::vector<std::string> binding_failure_conditions;
  std::string unknown_field;  // A field of the device or its slice that weft does not know.

  bool is_gpu() const { return driver == kNvidiaDriver || driver == kAmdDriver; }

  auto operator<=>(const Device&) const = default;
};

struct PublishedDevice {
  std::shared_ptr<const Device> device;
  Attributes identifiers;  // See mentions_an_identifier.
  std::string node;        // Empty if it can be reached from several nodes.

  // Null if the device lacks the attribute. A name without a domain is the driver's.
  const Attribute* find(std::string_view name) const;
  // Empty unless the attribute is a string.
  std::string_view text(std::string_view name) const;

  bool operator==(const PublishedDevice&) const = default;
};

// Lets equal devices share one object. That saves memory, and lets their nodes share an allocator.
class DeviceInterner {
 public:
  // Moves the identifiers out of the device's attributes.
  PublishedDevice publish(Device device, std::string node);

 private:
  struct ByValue {
    bool operator()(const auto& a, const auto& b) const { return *a < *b; }
  };

  std::set<std::shared_ptr<const Device>, ByValue> devices_;
  std::size_t sweep_at_ = 0;
};

}  // namespace weft::dra
