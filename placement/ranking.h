// The best node for one request, kept up to date at the price of what changed. It remembers the
// winner of each block of nodes. A changed node only has to face its block's winner, and a block
// is weighed afresh only when the winner itself changed. The answer is that of a full scan.
#pragma once

#include <optional>
#include <vector>

#include "placement/fit.h"

namespace weft {

class Ranking {
 public:
  // Every call must bring an appraiser for the same request and cluster.
  const std::optional<Fit>& best(const Appraiser& appraiser);

 private:
  void update_block(std::size_t block, const Appraiser& appraiser, bool costs_changed);

  Stamp seen_ = 0;
  std::uint64_t mix_edition_ = 0;
  std::vector<std::optional<Fit>> winners_;
  std::optional<Fit> best_;
};

}  // namespace weft
