#include "placement/search/node_picker.h"

#include <tuple>
#include <utility>

namespace weft {

NodePicker::NodePicker(const NodeScorer& scorer, const Network& network, DomainId scope)
    : scorer_(scorer),
      network_(network),
      first_leaf_(network.under(scope, network.node_depth()).first),
      blocks_(network, scope),
      scores_(network.under(scope, network.node_depth()).end - first_leaf_),
      winners_(blocks_.size()) {}

std::optional<Fit> NodePicker::pick(const PodFilter& filter, const std::vector<bool>& occupied,
                                    const std::function<bool(const Fit&)>& is_usable) {
  const std::vector<bool> is_affected = find_affected_blocks(filter);
  const Winner* best = nullptr;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    std::optional<Winner>& winner = winners_[block];
    if (is_affected[block]) winner = find_winner(block, filter, occupied, is_usable);
    if (winner && (best == nullptr || is_better(*winner, *best, occupied))) best = &*winner;
  }
  return best == nullptr ? std::nullopt : scores_[best->leaf - first_leaf_].fit;
}

// A change on one node affects the nodes that share a domain with it, by any rule's topology key.
std::vector<bool> NodePicker::find_affected_blocks(const PodFilter& filter) {
  const Cluster& cluster = scorer_.cluster();
  const Stamp seen = std::exchange(seen_, cluster.stamp());
  const std::vector<PodFilter::Input> before = std::exchange(inputs_, filter.list_inputs());
  const bool affects_all = seen == 0 || before != inputs_;
  std::vector<bool> is_affected(blocks_.size(), affects_all);
  if (affects_all) return is_affected;

  cluster.for_each_changed(seen, [&](NodeId node) {
    const auto leaf = network_.leaf_of(static_cast<std::size_t>(node));
    if (leaf && blocks_.contains(*leaf)) is_affected[blocks_.block_of(*leaf)] = true;
    for (const PodFilter::Input& input : inputs_) {
      const BlocksByDomain& by_domain = group_by_domain(*input.counts);
      const auto sharing = by_domain.find(input.counts->domain_of(node));
      if (sharing == by_domain.end()) continue;
      for (const std::size_t block : sharing->second) is_affected[block] = true;
    }
  });
  return is_affected;
}

const NodePicker::BlocksByDomain& NodePicker::group_by_domain(const PodCounts& counts) {
  const auto [entry, is_new] = by_topology_key_.try_emplace(counts.query().topology_key);
  for (std::size_t block = 0; is_new && block < blocks_.size(); ++block) {
    for (auto [leaf, end] = blocks_.leaves_of(block); leaf < end; ++leaf) {
      const int domain = counts.domain_of(static_cast<NodeId>(network_[leaf].host));
      if (domain == TopologyDomains::kNone) continue;
      std::vector<std::size_t>& blocks = entry->second[domain];
      if (blocks.empty() || blocks.back() != block) blocks.push_back(block);
    }
  }
  return entry->second;
}

std::optional<NodePicker::Winner> NodePicker::find_winner(
    std::size_t block, const PodFilter& filter, const std::vector<bool>& occupied,
    const std::function<bool(const Fit&)>& is_usable) {
  std::optional<Winner> winner;
  for (auto [leaf, end] = blocks_.leaves_of(block); leaf < end; ++leaf) {
    const auto node = static_cast<NodeId>(network_[leaf].host);
    if (!filter.admits(node)) continue;
    Score& score = scores_[leaf - first_leaf_];
    if (const Stamp stamp = scorer_.cluster().node_stamps()[network_[leaf].host];
        stamp != score.stamp) {
      score = {stamp, scorer_.score(node)};
    }
    if (!score.fit) continue;
    Winner rival{leaf, &score.fit->cost, score.fit->cost.wishes};
    rival.wishes.pod_penalty = filter.penalty(node);
    if ((!winner || is_better(rival, *winner, occupied)) && is_usable(*score.fit)) winner = rival;
  }
  return winner;
}

bool NodePicker::is_better(const Winner& one, const Winner& other,
                           const std::vector<bool>& occupied) const {
  if (one.wishes != other.wishes) return one.wishes < other.wishes;
  const int its = count_new_domains(one.leaf, occupied);
  const int others = count_new_domains(other.leaf, occupied);
  return std::tie(its, *one.cost) < std::tie(others, *other.cost);
}

int NodePicker::count_new_domains(DomainId leaf, const std::vector<bool>& occupied) const {
  int count = 0;
  for (DomainId id = leaf; id != Network::kRoot && !occupied[id]; id = network_[id].parent) ++count;
  return count;
}

}  // namespace weft
