// The planner's input. These structs do not own what they point to.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/membership.h"
#include "placement/model/request.h"
#include "topology/network.h"

namespace weft {

// One pod to place.
struct Ask {
  const Request* request = nullptr;
  std::span<const NodeId> rejected;             // The pod must not use these nodes.
  std::optional<std::span<const NodeId>> only;  // If set, the pod must use one of these nodes.
  std::size_t ordinal = 0;  // The pod's position among the gang's members that have GPUs.
  SharedProfile profile;    // Null for a pod that has not been created yet.
  std::size_t role = 0;     // An index into GangAsk::roles.
};

// A place that the gang already occupies.
struct Peer {
  NodeId node{};
  GpuSet gpus;
  std::size_t ordinal = 0;
  // False for capacity that is only reserved, which does not tie the gang to that domain.
  bool pins = true;
  std::size_t role = 0;
};

// A role whose members, with those of its sub-roles, must or should share a domain.
struct RoleAsk {
  std::string name;
  std::size_t parent = 0;  // It comes earlier.
  LevelName required;
  LevelName preferred;
};

// Indexed by node: the most GPU parts that the gang may take there.
using Allowance = std::vector<std::int64_t>;

// Where the replicas of one service are, apart from those that are terminating.
struct Replicas {
  std::string service;
  std::map<NodeId, int> by_node;
  int count = 0;
};

// When some work starts, and when it is expected to end.
struct ExpectedRun {
  Time from;
  Time until = kNever;
};

struct GangAsk {
  std::vector<Ask> members;  // In order of rank.
  std::vector<Peer> peers;
  Layout layout;
  const Replicas* replicas = nullptr;  // The gang avoids those that are not its own peers.
  // If this is set, the gang may use only its nodes, and searches look at no others. It has the
  // levels that `layout` needs.
  std::shared_ptr<const Network> confined_to;
  std::string name;     // Used in explanations. Empty for a pod that is in no gang.
  Allowance allowance;  // Empty for no limit.
  // If this is set, the search backtracks until it accepts a placement. It is also asked about
  // parts of placements, and must accept every part of one that it accepts.
  std::function<bool(std::span<const Allocation>)> accepts;
  // It is empty if no role has a topology. Otherwise the first stands for the gang itself.
  std::vector<RoleAsk> roles;
  ExpectedRun run;  // It only breaks ties: see domain_cost.h.

  std::int64_t allowed_on(NodeId node) const {
    return allowance.empty() ? kMaxAmount : allowance[static_cast<std::size_t>(node)];
  }
};

}  // namespace weft
