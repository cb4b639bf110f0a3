// The node labels through which NVIDIA's MIG manager is given a layout and reports its progress.
#pragma once

#include <string>
#include <string_view>

#include "placement/cluster/node.h"

namespace weft {

inline constexpr std::string_view kMigConfigLabel = "nvidia.com/mig.config";

// The layout in which every GPU is whole.
inline constexpr std::string_view kMigDisabled = "all-disabled";

// The value of one of the node's labels, or an empty string.
std::string_view label_of(const Node& node, std::string_view key);

// The layout that the node is asked to have. It is empty if the node has no such label.
std::string_view mig_layout_of(const Node& node);
// The MIG manager's progress: "pending", "rebooting", "success", "failed" or empty.
std::string_view mig_state_of(const Node& node);

// The resource that a node offers in a layout such as "all-1g.10gb".
std::string resource_of_layout(std::string_view layout);

// Whether the MIG manager has failed to apply the layout that weft set.
bool has_failed_change(const Node& node);

// Whether the MIG manager is reconfiguring the node, or has yet to start on the layout that weft
// set.
bool is_reconfiguring(const Node& node);

}  // namespace weft
