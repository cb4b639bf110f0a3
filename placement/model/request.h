#pragma once

#include <compare>
#include <vector>

#include "placement/model/locality.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"
#include "placement/model/slices.h"

namespace weft {

enum class Spot : std::uint8_t { any, prefer, avoid, never };

// Everything that decides which nodes one pod can use. Pods with equal requests share the planner's
// cached results.
struct Request {
  Resources resources;
  GpuVendor vendor = GpuVendor::nvidia;
  Locality locality;
  Spot spot = Spot::any;
  std::vector<HostPort> ports;
  NodeRules rules;
  // The weakest isolation that the pod accepts. If unset, the names of its resources imply it.
  std::optional<Isolation> isolation;
  bool serves = false;

  auto operator<=>(const Request&) const = default;
};

}  // namespace weft
