// The cluster's network topology. It is built on first use, and rebuilt when the nodes or the
// settings change.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/model/membership.h"
#include "topology/network.h"

namespace weft {

class Networks {
 public:
  explicit Networks(const Cluster& cluster) : cluster_(cluster) {}

  // If `layout` names a node label that is not a level, the returned network has that label as an
  // extra level above the others. The result is valid until the next call.
  const Network& for_layout(const Layout& layout);
  // The part of that network that has only those nodes.
  Network restrict_to(const Layout& layout, std::span<const NodeId> nodes);

  // Returns an error message if `layout` names something that is neither a level nor a label of any
  // node.
  std::optional<std::string> check(const Layout& layout);

 private:
  const Network& with_labels(const std::vector<std::string>& labels);
  bool is_in_use(const std::string& label) const;

  const Cluster& cluster_;
  Stamp built_at_ = 0;
  std::map<std::vector<std::string>, Network> by_added_labels_;
};

}  // namespace weft
