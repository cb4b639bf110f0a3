// Which idle nodes to cut into other MIG instances, or make whole again, for the pods that wait.
#pragma once

#include "placement/books.h"
#include "placement/effects.h"

namespace weft {

inline constexpr std::string_view kMigConfigLabel = "nvidia.com/mig.config";

// How long a node is closed for a cut that it does not show.
inline constexpr Duration kLongestCut = 10min;

// Like pods that need room together.
struct Want {
  const Request* request = nullptr;
  int count = 0;
};

// The wants are served in order. Nodes that are being cut count toward them first.
std::vector<NodeRecut> plan_recuts(const Cluster& cluster, const Books& books,
                                   std::span<const Want> wants, Time now);

// Whether the MIG manager is at work on the node, or has yet to take up what weft asked of it.
bool is_being_cut(const Node& node);

}  // namespace weft
