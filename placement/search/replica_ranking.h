// Tracks the best node for the next replica of one service: of the nodes that best meet its
// preferences, the one whose domains have the fewest excess replicas, and then the cheapest. Only
// the blocks of nodes that have changed are scored again.
#pragma once

#include <optional>
#include <vector>

#include "placement/search/ask.h"
#include "placement/search/fit.h"
#include "placement/search/sibling_blocks.h"

namespace weft {

class ReplicaRanking {
 public:
  // Every call must be for the same request and service, with the cluster's default network.
  std::optional<Fit> best(const NodeScorer& scorer, const Network& network,
                          const Replicas& replicas);

 private:
  struct Winner {
    DomainId leaf = 0;
    Fit fit;
  };

  bool is_better(const Winner& one, const Winner& other, const Network& network) const;
  void recount(DomainId leaf, const Network& network, const Replicas& replicas);
  void rescore(std::size_t block, const NodeScorer& scorer, const Network& network);

  Stamp seen_ = 0;
  std::uint64_t edition_ = 0;
  int share_ = 0;
  SiblingBlocks blocks_;
  std::vector<int> replicas_in_;                // By domain.
  std::vector<std::optional<Winner>> winners_;  // By block.
};

}  // namespace weft
