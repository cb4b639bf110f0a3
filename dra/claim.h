// ResourceClaims and DeviceClasses, reduced to what allocation needs.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "dra/selector.h"

namespace weft::dra {

// The API server refuses an allocation with more devices.
inline constexpr int kMaxDevicesInAClaim = 32;

struct DeviceToleration {
  std::string key;     // If empty, every key is tolerated.
  std::string effect;  // If empty, every effect is tolerated.
  std::string value;
  bool any_value = false;

  auto operator<=>(const DeviceToleration&) const = default;
};

// An exact request, or one alternative of a prioritized list.
struct DeviceRequest {
  std::string name;  // "REQUEST", or "REQUEST/SUBREQUEST".
  std::string class_name;
  std::vector<Selector> selectors;  // Without those that weft cannot evaluate.
  int count = 1;
  bool wants_all = false;
  Amounts capacity;
  std::vector<DeviceToleration> tolerations;
  std::string tolerations_json;  // A result repeats them.
  // Other devices than the node's own could meet it, so it takes only as many as are free there.
  bool is_optional = false;

  // Whether a constraint's or a configuration's list of requests includes it.
  bool is_among(const std::vector<std::string>& names) const;
  bool tolerates(const DeviceTaint& taint) const;
  // What it would take of a shareable device's capacities, which is nothing for any other device.
  // It is absent if the device's capacities cannot meet the request.
  std::optional<Amounts> consumption_of(const Device& device) const;

  auto operator<=>(const DeviceRequest&) const = default;
};

// `matchAttribute`, or `distinctAttribute`.
struct Constraint {
  std::string attribute;
  std::vector<std::string> requests;  // Empty for all.
  bool is_distinct = false;

  auto operator<=>(const Constraint&) const = default;
};

// A driver's configuration, which an allocation repeats.
struct DeviceConfig {
  std::vector<std::string> requests;  // Empty for all.
  std::string opaque_json;
  bool is_from_class = false;

  auto operator<=>(const DeviceConfig&) const = default;
};

struct ClaimSpec {
  // The alternatives of each request, best first. Requests for admin access take nothing, and are
  // left out.
  std::vector<std::vector<DeviceRequest>> requests;
  std::vector<Constraint> constraints;
  std::vector<DeviceConfig> configs;
  // Why weft leaves the claim to kube-scheduler. The other fields then say at most what it takes.
  std::string delegation;

  bool is_delegated() const { return !delegation.empty(); }

  auto operator<=>(const ClaimSpec&) const = default;
};

struct DeviceClass {
  std::string uid;
  std::string name;
  std::vector<Selector> selectors;
  std::vector<DeviceConfig> configs;
  std::string extended_resource;
  std::string delegation;  // As in ClaimSpec.
  Time created;

  bool operator==(const DeviceClass&) const = default;
};

// One device of an allocation, or a share of one.
struct DeviceResult {
  DeviceId id;
  std::string request;
  bool is_share = false;
  Amounts consumed;
  std::string share_id;  // Empty until the allocation is written.

  // Whether it gives the same to the same request.
  bool is_like(const DeviceResult& other) const {
    return id == other.id && request == other.request && consumed == other.consumed;
  }
  bool operator==(const DeviceResult&) const = default;
};

}  // namespace weft::dra
