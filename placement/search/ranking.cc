#include "placement/search/ranking.h"

#include <algorithm>
#include <array>
#include <limits>

namespace weft {
namespace {

constexpr std::size_t kBlocksInAGroup = 16;

}  // namespace

const std::optional<Fit>& Ranking::best(const NodeScorer& scorer) {
  const Cluster& cluster = scorer.cluster();
  const bool costs_changed = edition_ != scorer.fragmentation().edition();
  edition_ = scorer.fragmentation().edition();
  if (seen_ == cluster.stamp() && !(costs_changed && best_)) return best_;

  winners_.resize(cluster.block_stamps().size());
  while (leaders_.size() * kBlocksInAGroup < winners_.size()) {
    leaders_.push_back(leaders_.size() * kBlocksInAGroup);
  }
  std::size_t best = 0;
  for (std::size_t group = 0; group < leaders_.size(); ++group) {
    update_group(group, scorer, costs_changed);
    if (group == 0 || beats(leaders_[group], best, scorer)) best = leaders_[group];
  }
  seen_ = cluster.stamp();
  return best_ = winners_.empty() ? std::nullopt : winners_[best];
}

std::optional<Fit> Ranking::best_by(const NodeScorer& scorer, const Penalty& penalty_of) const {
  constexpr std::int64_t kRuledOut = std::numeric_limits<std::int64_t>::max();
  std::optional<Fit> best;
  std::array<std::int64_t, Cluster::kBlockSize> penalties{};
  for (std::size_t block = 0; block < winners_.size(); ++block) {
    if (!winners_[block]) continue;
    const std::size_t first = block * Cluster::kBlockSize;
    const std::size_t size = std::min(Cluster::kBlockSize, scorer.cluster().nodes().size() - first);
    for (std::size_t i = 0; i < size; ++i) {
      penalties[i] = penalty_of(static_cast<NodeId>(first + i)).value_or(kRuledOut);
    }
    scorer.cluster().count_steps(static_cast<Steps>(size));
    // No node of the block is better than its winner would be with the block's lowest penalty.
    Fit bound = *winners_[block];
    const std::int64_t lowest = std::ranges::min(std::span(penalties).first(size));
    bound.cost.wishes.pod_penalty = lowest;
    if (lowest == kRuledOut || (best && !scorer.is_better(bound, *best))) continue;
    if (penalties[static_cast<std::size_t>(bound.node) - first] == lowest) {
      best = std::move(bound);
      continue;
    }
    for (std::size_t i = 0; i < size; ++i) {
      if (penalties[i] == kRuledOut) continue;
      std::optional<Fit> fit = scorer.score(static_cast<NodeId>(first + i));
      if (fit) fit->cost.wishes.pod_penalty = penalties[i];
      scorer.keep_better(best, std::move(fit));
    }
  }
  return best;
}

bool Ranking::beats(std::size_t block, std::size_t other, const NodeScorer& scorer) const {
  return winners_[block] &&
         (!winners_[other] || scorer.is_better(*winners_[block], *winners_[other]));
}

void Ranking::update_group(std::size_t group, const NodeScorer& scorer, bool costs_changed) {
  const std::span<const Stamp> stamps = scorer.cluster().block_stamps();
  const auto has_changed = [&](std::size_t block) {
    return costs_changed || stamps[block] > seen_;
  };
  std::size_t& leader = leaders_[group];
  const std::size_t first = group * kBlocksInAGroup;
  const bool afresh = has_changed(leader);
  if (afresh) leader = first;
  for (std::size_t block = first; block < std::min(first + kBlocksInAGroup, stamps.size());
       ++block) {
    if (has_changed(block)) update_block(block, scorer, costs_changed);
    if ((afresh || has_changed(block)) && block != leader && beats(block, leader, scorer)) {
      leader = block;
    }
  }
}

void Ranking::update_block(std::size_t block, const NodeScorer& scorer, bool costs_changed) {
  const std::span<const Stamp> stamps = scorer.cluster().node_stamps();
  std::optional<Fit>& winner = winners_[block];
  const bool afresh =
      winner && (costs_changed || stamps[static_cast<std::size_t>(winner->node)] > seen_);
  if (afresh) winner.reset();

  const std::size_t first = block * Cluster::kBlockSize;
  const std::size_t end = std::min(first + Cluster::kBlockSize, stamps.size());
  for (std::size_t index = first; index < end; ++index) {
    if (afresh || stamps[index] > seen_) {
      scorer.keep_better(winner, scorer.score(static_cast<NodeId>(index)));
    }
  }
}

}  // namespace weft
