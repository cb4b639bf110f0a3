#include "placement/ranking.h"

#include <algorithm>

namespace weft {
namespace {

constexpr std::size_t kBlocksInAGroup = 16;

}  // namespace

const std::optional<Fit>& Ranking::best(const Appraiser& appraiser) {
  const Cluster& cluster = appraiser.cluster();
  const bool costs_changed = edition_ != appraiser.valuation().edition();
  edition_ = appraiser.valuation().edition();
  if (seen_ == cluster.stamp() && !(costs_changed && best_)) return best_;

  winners_.resize(cluster.block_stamps().size());
  while (leaders_.size() * kBlocksInAGroup < winners_.size()) {
    leaders_.push_back(leaders_.size() * kBlocksInAGroup);
  }
  std::size_t best = 0;
  for (std::size_t group = 0; group < leaders_.size(); ++group) {
    update_group(group, appraiser, costs_changed);
    if (group == 0 || beats(leaders_[group], best, appraiser)) best = leaders_[group];
  }
  seen_ = cluster.stamp();
  return best_ = winners_.empty() ? std::nullopt : winners_[best];
}

bool Ranking::beats(std::size_t block, std::size_t other, const Appraiser& appraiser) const {
  return winners_[block] &&
         (!winners_[other] || appraiser.is_better(*winners_[block], *winners_[other]));
}

void Ranking::update_group(std::size_t group, const Appraiser& appraiser, bool costs_changed) {
  const std::span<const Stamp> stamps = appraiser.cluster().block_stamps();
  const auto has_changed = [&](std::size_t block) {
    return costs_changed || stamps[block] > seen_;
  };
  std::size_t& leader = leaders_[group];
  const std::size_t first = group * kBlocksInAGroup;
  const bool afresh = has_changed(leader);
  if (afresh) leader = first;
  for (std::size_t block = first; block < std::min(first + kBlocksInAGroup, stamps.size());
       ++block) {
    if (has_changed(block)) update_block(block, appraiser, costs_changed);
    if ((afresh || has_changed(block)) && block != leader && beats(block, leader, appraiser)) {
      leader = block;
    }
  }
}

bool Ranking::has_slots(const Appraiser& appraiser, int count) const {
  const std::span<const Node> nodes = appraiser.cluster().nodes();
  for (std::size_t block = 0; block < winners_.size() && count > 0; ++block) {
    if (!winners_[block]) continue;
    const std::span<const Node> rest = nodes.subspan(block * Cluster::kBlockSize);
    for (const Node& node : rest.first(std::min(rest.size(), Cluster::kBlockSize))) {
      if (count > 0) count -= count_slots(node, appraiser.request(), count);
    }
  }
  return count <= 0;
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
