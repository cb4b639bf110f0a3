// The GPU fragmentation that a placement causes for future pods: the drop in the node's
// ExpectedUsage, beyond the GPUs that the pod itself takes. Only the pods that could land on a node
// count toward its value. GPUs of a model that other pods require cost extra, and so does an empty
// node.
#pragma once

#include <map>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/expected_usage.h"
#include "placement/search/slice_allocator.h"

namespace weft {

class FragmentationCost {
 public:
  // Must be called before the other methods. It does no work unless the request mix or the nodes
  // have changed.
  void update(const RequestMix& mix, const Cluster& cluster);

  // Increases whenever the cost may have changed for a node that has not itself changed.
  std::uint64_t edition() const { return edition_; }

  // The GPU capacity that the placement strands, in thousandths of a GPU.
  std::int64_t newly_stranded(NodeId id, const Node& node, const FreeResources& before,
                              const FreeResources& after,
                              const std::optional<SliceChoice::Share>& share) const;

 private:
  struct Rates {
    const ExpectedUsage* usage = nullptr;
    double price = 0;  // The scarcity price of one GPU.
  };

  const ExpectedUsage& usage_for(const RequestMix& mix, const Node& node);

  // The mix's edition and the cluster's `last_topology_change` at the last update.
  std::optional<std::pair<std::uint64_t, Stamp>> made_for_;
  std::uint64_t edition_ = 0;
  // Keyed by the pool and the cards' memory. Without a pool, it is for the whole mix.
  using Key = std::pair<std::optional<RequestMix::Pool>, std::optional<std::int64_t>>;
  std::map<Key, ExpectedUsage> usages_;
  std::map<std::string, double, std::less<>> prices_;  // Keyed by GPU model. No price is zero.
  std::vector<Rates> rates_;                           // Indexed by node.
};

}  // namespace weft
