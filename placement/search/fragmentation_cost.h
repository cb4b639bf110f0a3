// What a pod's place costs the pods to come: the yield that its node loses, beyond the GPUs that
// the pod takes. GPUs of a model that other pods insist on cost more, and so does an empty node.
#pragma once

#include <map>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/search/expected_usage.h"
#include "placement/search/slice_allocator.h"

namespace weft {

class FragmentationCost {
 public:
  // Call it before the others. It costs nothing unless the mix or the nodes have changed.
  void update(const RequestMix& mix, const Cluster& cluster);

  // Rises when it starts to give other answers for a node that has not changed.
  std::uint64_t edition() const { return edition_; }

  // In thousandths of a GPU.
  std::int64_t newly_stranded(NodeId id, const Node& node, const FreeResources& before,
                              const FreeResources& after,
                              const std::optional<Carving::Share>& share) const;

 private:
  struct Rates {
    const ExpectedUsage* usage = nullptr;
    double price = 0;  // Of a GPU.
  };

  const ExpectedUsage& usage_for(const RequestMix& mix, const Node& node);

  std::optional<std::pair<std::uint64_t, Stamp>> made_for_;  // The mix's edition, and the nodes.
  std::uint64_t edition_ = 0;
  std::map<std::optional<std::int64_t>, ExpectedUsage> usages_;  // By the cards' memory.
  std::map<std::string, double, std::less<>> prices_;            // By model; never zero.
  std::vector<Rates> rates_;                                     // By node.
};

}  // namespace weft
