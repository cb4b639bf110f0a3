#include "placement/search/node_picker.h"

#include <tuple>

namespace weft {

NodePicker::NodePicker(const NodeScorer& scorer, const Network& network, DomainId scope)
    : scorer_(scorer),
      network_(network),
      leaves_(network.under(scope, network.node_depth())),
      scores_(leaves_.end - leaves_.first) {}

std::optional<Fit> NodePicker::pick(const PodFilter& filter, const std::vector<bool>& occupied,
                                    const std::function<bool(const Fit&)>& is_usable) {
  const Fit* best = nullptr;
  std::pair<UnmetPreferences, int> best_rank;
  for (DomainId leaf = leaves_.first; leaf < leaves_.end; ++leaf) {
    const auto node = static_cast<NodeId>(network_[leaf].host);
    if (!filter.admits(node)) continue;
    Score& score = scores_[leaf - leaves_.first];
    if (const Stamp stamp = scorer_.cluster().node_stamps()[network_[leaf].host];
        stamp != score.stamp) {
      score = {stamp, scorer_.score(node)};
    }
    if (!score.fit) continue;
    std::pair rank(score.fit->cost.wishes, count_new_domains(leaf, occupied));
    rank.first.pod_penalty = filter.penalty(node);
    const bool is_better =
        best == nullptr || std::tie(rank, score.fit->cost) < std::tie(best_rank, best->cost);
    if (!is_better || !is_usable(*score.fit)) continue;
    best = &*score.fit;
    best_rank = rank;
  }
  return best == nullptr ? std::nullopt : std::optional(*best);
}

int NodePicker::count_new_domains(DomainId leaf, const std::vector<bool>& occupied) const {
  int count = 0;
  for (DomainId id = leaf; id != Network::kRoot && !occupied[id]; id = network_[id].parent) ++count;
  return count;
}

}  // namespace weft
