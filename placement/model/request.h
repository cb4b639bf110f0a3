#pragma once

#include <compare>
#include <tuple>
#include <vector>

#include "placement/model/claims.h"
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
  DeviceRequests claims;

  auto operator<=>(const Request&) const = default;
};

// A request's size is its CPU and its memory. Those vary freely from pod to pod, while the rest of
// a request takes few distinct values, so caches are keyed by the rest.
struct Size {
  std::int64_t cpu_milli = 0;
  std::int64_t memory_bytes = 0;

  bool fits_in(const Size& other) const {
    return cpu_milli <= other.cpu_milli && memory_bytes <= other.memory_bytes;
  }
  bool operator==(const Size&) const = default;
};

inline Request without_size(Request request) {
  request.resources.cpu_milli = request.resources.memory_bytes = 0;
  return request;
}

inline auto all_but_size(const Request& request) {
  const Resources& wanted = request.resources;
  return std::tie(wanted.gpus, wanted.pods, wanted.others, request.vendor, request.locality,
                  request.spot, request.ports, request.rules, request.isolation, request.serves,
                  request.claims);
}

struct ByAllButSize {
  bool operator()(const Request& a, const Request& b) const {
    return all_but_size(a) < all_but_size(b);
  }
};

}  // namespace weft
