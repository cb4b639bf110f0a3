// Tracks the best node for one request, with work proportional to what has changed. It caches the
// best node (the winner) of each block of nodes. A changed node is compared only with its block's
// winner, and a whole block is rescored only when the winner itself changes. Blocks are compared
// within groups in the same way. The result equals that of a full scan.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "placement/search/fit.h"

namespace weft {

class Ranking {
 public:
  // Every call must pass a scorer for the same request and cluster.
  const std::optional<Fit>& best(const NodeScorer& scorer);

  // The best of the nodes to which `penalty_of` gives a value, with that as their `pod_penalty`. It
  // scores only the blocks whose winner is ruled out or penalized. Call `best` first.
  using Penalty = std::function<std::optional<std::int64_t>(NodeId)>;
  std::optional<Fit> best_by(const NodeScorer& scorer, const Penalty& penalty_of) const;

 private:
  void update_block(std::size_t block, const NodeScorer& scorer, bool costs_changed);
  void update_group(std::size_t group, const NodeScorer& scorer, bool costs_changed);
  bool beats(std::size_t block, std::size_t other, const NodeScorer& scorer) const;

  Stamp seen_ = 0;
  std::uint64_t edition_ = 0;
  std::vector<std::optional<Fit>> winners_;  // Indexed by block.
  std::vector<std::size_t> leaders_;         // For each group, the block with the best winner.
  std::optional<Fit> best_;
};

}  // namespace weft
