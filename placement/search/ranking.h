// The best node for one request, kept up to date at the price of what changed. It remembers the
// winner of each block of nodes. A changed node only has to face its block's winner, and a block
// is weighed afresh only when the winner itself changed. Blocks face each other in groups, in the
// same way. The answer is that of a full scan.
#pragma once

#include <optional>
#include <vector>

#include "placement/search/fit.h"

namespace weft {

class Ranking {
 public:
  // Every call must bring an appraiser for the same request and cluster.
  const std::optional<Fit>& best(const NodeScorer& scorer);

  // Whether the nodes have room for that many such pods. Call `best` first.
  bool has_slots(const NodeScorer& scorer, int count) const;

 private:
  void update_block(std::size_t block, const NodeScorer& scorer, bool costs_changed);
  void update_group(std::size_t group, const NodeScorer& scorer, bool costs_changed);
  bool beats(std::size_t block, std::size_t other, const NodeScorer& scorer) const;

  Stamp seen_ = 0;
  std::uint64_t edition_ = 0;
  std::vector<std::optional<Fit>> winners_;  // By block.
  std::vector<std::size_t> leaders_;         // By group: the block with the best winner.
  std::optional<Fit> best_;
};

}  // namespace weft
