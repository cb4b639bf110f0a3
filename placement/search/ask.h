// A question to the planner. It borrows all that it points to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/membership.h"
#include "placement/model/request.h"

namespace weft {

// One pod to place.
struct Ask {
  const Request* request = nullptr;
  std::span<const NodeId> rejected;             // Never these nodes.
  std::optional<std::span<const NodeId>> only;  // If given, one of these.
  std::size_t ordinal = 0;                      // Its place among the gang's GPU members.
  bool keeps_apart = false;                     // From the others that do; see `apart_by`.
};

// Where the gang is already.
struct Peer {
  NodeId node{};
  GpuSet gpus;
  std::size_t ordinal = 0;
  bool keeps_apart = false;
  bool pins = true;  // False for room that is only kept, which the gang is free to leave.
};

// By node: the most to take of its GPUs, in parts.
using Allowance = std::vector<std::int64_t>;

struct GangAsk {
  std::vector<Ask> members;  // In order of rank.
  std::vector<Peer> peers;
  Layout layout;
  std::string apart_by;        // A node label: no two members that keep apart share a value of it.
  std::vector<NodeId> rivals;  // Other replicas of the same service, to stay away from.
  std::string name;            // For explanations; empty for a lone pod.
  Allowance allowance;         // Empty for no limit.

  std::int64_t allowed_on(NodeId node) const {
    return allowance.empty() ? kMaxAmount : allowance[static_cast<std::size_t>(node)];
  }
};

}  // namespace weft
