#include "placement/ranking.h"

#include <algorithm>

namespace weft {

const std::optional<Fit>& Ranking::best(const Appraiser& appraiser) {
  const Cluster& cluster = appraiser.cluster();
  const bool costs_changed = mix_edition_ != appraiser.mix().edition();
  mix_edition_ = appraiser.mix().edition();
  if (seen_ == cluster.stamp() && !(costs_changed && best_)) return best_;

  winners_.resize(cluster.block_stamps().size());
  best_.reset();
  for (std::size_t block = 0; block < winners_.size(); ++block) {
    if (costs_changed || cluster.block_stamps()[block] > seen_) {
      update_block(block, appraiser, costs_changed);
    }
    appraiser.keep_better(best_, winners_[block]);
  }
  seen_ = cluster.stamp();
  return best_;
}

void Ranking::update_block(std::size_t block, const Appraiser& appraiser, bool costs_changed) {
  const std::span<const Stamp> stamps = appraiser.cluster().node_stamps();
  std::optional<Fit>& winner = winners_[block];
  const bool afresh =
      winner && (costs_changed || stamps[static_cast<std::size_t>(winner->node)] > seen_);
  if (afresh) winner.reset();

  const std::size_t first = block * Cluster::kBlockSize;
  const std::size_t end = std::min(first + Cluster::kBlockSize, stamps.size());
  for (std::size_t index = first; index < end; ++index) {
    if (afresh || stamps[index] > seen_) {
      appraiser.keep_better(winner, appraiser.appraise(static_cast<NodeId>(index)));
    }
  }
}

}  // namespace weft
