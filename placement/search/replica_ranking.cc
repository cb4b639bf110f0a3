#include "placement/search/replica_ranking.h"

#include <set>
#include <tuple>
#include <utility>

#include "placement/search/replica_spread.h"

namespace weft {

std::optional<Fit> ReplicaRanking::best(const NodeScorer& scorer, const Network& network,
                                        const Replicas& replicas) {
  const Cluster& cluster = scorer.cluster();
  const int share = share_of_a_domain(replicas.count);
  if (seen_ < cluster.last_topology_change() || edition_ != scorer.fragmentation().edition() ||
      share_ != share) {
    seen_ = 0;
    share_ = share;
    edition_ = scorer.fragmentation().edition();
    blocks_ = {network, Network::kRoot};
    replicas_in_.assign(network.size(), 0);
    winners_.assign(blocks_.size(), std::nullopt);
  }
  std::set<std::size_t> changed;
  cluster.for_each_changed(std::exchange(seen_, cluster.stamp()), [&](NodeId id) {
    const auto leaf = network.leaf_of(static_cast<std::size_t>(id));
    if (!leaf) return;
    recount(*leaf, network, replicas);
    changed.insert(blocks_.block_of(*leaf));
  });
  for (const std::size_t block : changed) rescore(block, scorer, network);

  const Winner* best = nullptr;
  for (const std::optional<Winner>& each : winners_) {
    if (each && (best == nullptr || is_better(*each, *best, network))) best = &*each;
  }
  return best == nullptr ? std::nullopt : std::optional(best->fit);
}

bool ReplicaRanking::is_better(const Winner& one, const Winner& other,
                               const Network& network) const {
  if (one.fit.cost.wishes != other.fit.cost.wishes) {
    return one.fit.cost.wishes < other.fit.cost.wishes;
  }
  // The widest domain in which their numbers of excess replicas differ decides.
  int difference = 0;
  for (DomainId a = one.leaf, b = other.leaf; a != b;
       a = network[a].parent, b = network[b].parent) {
    const int more = count_excess_replicas(replicas_in_[a], share_) -
                     count_excess_replicas(replicas_in_[b], share_);
    if (more != 0) difference = more;
  }
  return difference != 0 ? difference < 0
                         : std::tie(one.fit.cost, one.leaf) < std::tie(other.fit.cost, other.leaf);
}

void ReplicaRanking::recount(DomainId leaf, const Network& network, const Replicas& replicas) {
  const auto here = replicas.by_node.find(static_cast<NodeId>(network[leaf].host));
  const int more = (here == replicas.by_node.end() ? 0 : here->second) - replicas_in_[leaf];
  for (DomainId id = leaf; id != Network::kRoot; id = network[id].parent) replicas_in_[id] += more;
}

void ReplicaRanking::rescore(std::size_t block, const NodeScorer& scorer, const Network& network) {
  std::optional<Winner>& winner = winners_[block];
  winner.reset();
  for (auto [leaf, end] = blocks_.leaves_of(block); leaf < end; ++leaf) {
    std::optional<Fit> fit = scorer.score(static_cast<NodeId>(network[leaf].host));
    if (!fit) continue;
    Winner rival{leaf, *std::move(fit)};
    if (!winner || is_better(rival, *winner, network)) winner = std::move(rival);
  }
}

}  // namespace weft
