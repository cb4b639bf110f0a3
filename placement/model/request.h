#pragma once

#include <compare>
#include <vector>

#include "placement/model/locality.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"
#include "placement/model/slices.h"

namespace weft {

enum class Spot : std::uint8_t { any, prefer, avoid, never };

// All that decides where one pod can go. Pods with equal requests share the planner's work.
struct Request {
  Resources resources;
  GpuVendor vendor = GpuVendor::nvidia;
  Locality locality;
  Spot spot = Spot::any;
  std::vector<HostPort> ports;
  NodeRules rules;
  std::optional<Isolation> isolation;  // The least it accepts. Default: by its resources' names.
  bool serves = false;

  auto operator<=>(const Request&) const = default;
};

}  // namespace weft
