#include "placement/search/planner.h"

#include <algorithm>

#include "placement/cluster/pod_filter.h"
#include "placement/search/gang_search.h"

namespace weft {
namespace {

// A memo takes about 2.3 bytes for each node in the cluster.
constexpr std::size_t kMaxMemos = 16'384;

}  // namespace

std::optional<std::vector<Allocation>> Planner::place(const GangAsk& gang) {
  // The cached ranking shows cheaply whether even one member fits. For a single pod it also gives
  // the placement.
  const Ask& first = gang.members.front();
  const auto fit = best_fit(first, gang);
  if (!fit) return std::nullopt;
  if (gang.members.size() > 1 || !gang.peers.empty() || !gang.other_replicas.empty()) {
    if (!has_slots_for_the_first(gang)) return std::nullopt;
    return place_gang(cluster_, fragmentation(), networks_.for_layout(gang.layout), gang);
  }
  std::vector<Allocation> allocations = {fit->allocation_for(*first.request, first.profile)};
  Trial trial(cluster_);
  trial.allocate(allocations.front());
  trial.keep();
  return allocations;
}

// Whether there is capacity for the first member and all members with the same request. In a busy
// cluster this rejects most gangs without scanning every node.
bool Planner::has_slots_for_the_first(const GangAsk& gang) {
  const Request& request = *gang.members.front().request;
  const auto alike = std::ranges::count_if(
      gang.members, [&](const Ask& member) { return *member.request == request; });
  const NodeScorer scorer(cluster_, fragmentation(), request);
  Ranking& ranking = memo(request).ranking;
  return ranking.best(scorer) && ranking.has_slots(scorer, static_cast<int>(alike));
}

const FragmentationCost& Planner::fragmentation() const {
  fragmentation_.update(mix_, cluster_);
  return fragmentation_;
}

std::optional<Fit> Planner::best_fit(const Ask& ask, const GangAsk& gang) {
  const NodeScorer scorer(cluster_, fragmentation(), *ask.request);
  // In a gang, the other members may be what meets the first one's rules.
  const PodFilter filter =
      gang.members.size() == 1 ? PodFilter(cluster_, ask.profile) : PodFilter();
  const auto penalty_of = [&](NodeId id) -> std::optional<std::int64_t> {
    const bool is_allowed = filter.admits(id) && std::ranges::count(ask.rejected, id) == 0 &&
                            (gang.allowance.empty() ||
                             cluster_[id].parts_of(ask.request->resources) <= gang.allowed_on(id));
    return is_allowed ? std::optional(filter.penalty(id)) : std::nullopt;
  };
  if (ask.only) {
    std::optional<Fit> best;
    for (const NodeId id : *ask.only) {
      const std::optional<std::int64_t> penalty = penalty_of(id);
      if (!penalty) continue;
      std::optional<Fit> fit = scorer.score(id);
      if (fit) fit->cost.wishes.pod_penalty = *penalty;
      scorer.keep_better(best, std::move(fit));
    }
    return best;
  }
  Ranking& ranking = memo(*ask.request).ranking;
  const auto& ranked = ranking.best(scorer);
  if (!ranked || (!filter.has_preferences() && penalty_of(ranked->node))) return ranked;
  return ranking.best_by(scorer, penalty_of);
}

std::vector<int> Planner::score(const Request& request,
                                std::span<const std::optional<NodeId>> nodes) const {
  const NodeScorer scorer(cluster_, fragmentation(), request);
  std::vector<std::optional<Fit>> fits;
  std::vector<Cost> costs;
  for (const auto& node : nodes) {
    const auto& fit = fits.emplace_back(node ? scorer.score(*node) : std::nullopt);
    if (fit) costs.push_back(fit->cost);
  }
  std::ranges::sort(costs);
  costs.erase(std::ranges::unique(costs).begin(), costs.end());

  const auto worst_rank = std::max<std::ptrdiff_t>(std::ssize(costs) - 1, 1);
  std::vector<int> scores;
  for (const auto& fit : fits) {
    const auto rank = fit ? std::ranges::lower_bound(costs, fit->cost) - costs.begin() : 0;
    // Rounding down gives a score of 10 only to the best nodes.
    scores.push_back(fit ? static_cast<int>(1 + 9 * (worst_rank - rank) / worst_rank) : 0);
  }
  return scores;
}

Planner::Memo& Planner::memo(const Request& request) {
  if (memos_.size() >= kMaxMemos) {
    std::erase_if(memos_,
                  [&](const auto& entry) { return entry.second.last_use + kMaxMemos / 2 < uses_; });
  }
  Memo& found = memos_[request];
  found.last_use = ++uses_;
  return found;
}

}  // namespace weft
