#include "placement/search/planner.h"

#include <algorithm>

#include "placement/cluster/node_devices.h"
#include "placement/cluster/pod_filter.h"
#include "placement/search/gang_search.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// A memo takes about 2.3 bytes for each node in the cluster, and a ReplicaRanking about 24.
constexpr std::size_t kMaxMemos = 1024;
constexpr std::size_t kMaxReplicaRankings = 64;
// So few nodes are scored sooner than a Ranking is made.
constexpr std::size_t kNodesScoredDirectly = 16;
constexpr std::size_t kDomainCostsInAStep = 8;
// The work limit of `keep_domains_whole`.
constexpr std::ptrdiff_t kMaxTiesScored = 256;

// Whether only the request and the other replicas bear on the place of the gang's one member.
bool is_plain_replica(const GangAsk& gang, const Cluster& cluster) {
  const Ask& ask = gang.members.front();
  if (ask.only || !ask.rejected.empty() || !gang.allowance.empty() || gang.confined_to ||
      gang.layout != Layout()) {
    return false;
  }
  return PodFilter(cluster, ask.profile).list_inputs().empty();
}

}  // namespace

std::optional<std::vector<Allocation>> Planner::place(const GangAsk& gang) {
  if (!gang.confined_to && !has_slots_for_main_members(gang)) return std::nullopt;
  const Ask& first = gang.members.front();
  const bool has_replicas = gang.replicas != nullptr && !gang.replicas->by_node.empty();
  if (gang.members.size() > 1 || !gang.peers.empty() ||
      (has_replicas && !is_plain_replica(gang, cluster_))) {
    return place_gang(cluster_, fragmentation(), network_for(gang), gang);
  }
  const auto fit =
      has_replicas ? best_fit_for_replica(first, *gang.replicas) : best_fit(first, gang);
  if (!fit) return std::nullopt;
  std::vector<Allocation> allocations = {
      fit->allocation_for(cluster_, *first.request, first.profile)};
  Trial trial(cluster_);
  trial.allocate(allocations.front());
  trial.keep();
  return allocations;
}

// In a busy cluster this rejects most gangs, and looks only at the few nodes that have room.
bool Planner::has_slots_for_main_members(const GangAsk& gang) {
  if (gang.members.size() == 1) {
    const Request& request = *gang.members.front().request;
    const NodeIndex::Entry& nodes = nodes_.of(request);
    return nodes.open.any([&](NodeId id) { return nodes_.bound_slots(nodes, id, request) > 0; });
  }
  const auto [least, count] = find_main_members(gang);
  return nodes_.count_slots_in_a_domain(nodes_.of(least), least, network_for(gang), gang.layout,
                                        count) >= count;
}

bool Planner::fits_somewhere(const Request& request) {
  return nodes_.of(request).open.any(
      [&](NodeId id) { return find_obstacle(cluster_[id], request) == Obstacle::none; });
}

std::optional<Fit> Planner::best_fit_for_replica(const Ask& ask, const Replicas& replicas) {
  if (by_service_.size() >= kMaxReplicaRankings) by_service_.clear();
  return by_service_[{replicas.service, *ask.request}].best(
      NodeScorer(cluster_, fragmentation(), *ask.request), networks_.for_layout({}), replicas);
}

const FragmentationCost& Planner::fragmentation() const {
  fragmentation_.update(mix_, cluster_);
  return fragmentation_;
}

std::optional<Fit> Planner::best_fit(const Ask& ask, const GangAsk& gang) {
  const NodeScorer scorer(cluster_, fragmentation(), *ask.request);
  const PodFilter filter(cluster_, ask.profile);
  const auto penalty_of = [&](NodeId id) -> std::optional<std::int64_t> {
    const bool is_allowed =
        filter.admits(id) && std::ranges::count(ask.rejected, id) == 0 &&
        (gang.allowance.empty() || parts_on(cluster_[id], *ask.request) <= gang.allowed_on(id));
    return is_allowed ? std::optional(filter.penalty(id)) : std::nullopt;
  };
  const auto score_node = [&](NodeId id) {
    const std::optional<std::int64_t> penalty = penalty_of(id);
    std::optional<Fit> fit = penalty ? scorer.score(id) : std::nullopt;
    if (fit) fit->cost.wishes.pod_penalty = *penalty;
    return fit;
  };
  std::optional<Fit> best;
  const auto consider = [&](NodeId id) { scorer.keep_better(best, score_node(id)); };
  if (const Network* network = gang.confined_to.get()) {
    for (auto [leaf, end] = network->under(Network::kRoot, network->node_depth()); leaf < end;
         ++leaf) {
      const auto id = static_cast<NodeId>((*network)[leaf].host);
      if (!ask.only || std::ranges::count(*ask.only, id) > 0) consider(id);
    }
    return best;
  }
  if (ask.only) {
    std::ranges::for_each(*ask.only, consider);
  } else if (const NodeBits& open = nodes_.of(*ask.request).open;
             open.size() <= kNodesScoredDirectly) {
    open.for_each(consider);
  } else {
    Ranking& ranking = memo(*ask.request).ranking;
    best = ranking.best(scorer);
    if (best && (filter.has_preferences() || !penalty_of(best->node))) {
      best = ranking.best_by(scorer, penalty_of);
    }
  }
  if (!best) return std::nullopt;
  return keep_domains_whole(*std::move(best), gang, score_node);
}

// Of the nodes that fit as well as the best, returns the one with the least DomainCost. That
// depends on other nodes and on the pod's runtime, so no Ranking can cache it. Only nodes with as
// many free GPUs can fit as well, and those are scored in order of that cost.
Fit Planner::keep_domains_whole(Fit best, const GangAsk& gang,
                                const std::function<std::optional<Fit>(NodeId)>& score_node) {
  const Ask& ask = gang.members.front();
  const Network& network = networks_.for_layout({});
  const bool has_gpus = !best.gpus.empty() || !best.slices.empty();
  if (!has_gpus || (network.levels().empty() && gang.run.until == kNever)) return best;

  domain_cost_.prepare(network, gang.run);
  const auto leaf_of = [&](NodeId id) { return *network.leaf_of(static_cast<std::size_t>(id)); };
  const double to_beat = domain_cost_.of(leaf_of(best.node));
  const NodeBits& open = nodes_.of(*ask.request).open;
  const std::int64_t free_gpus = nodes_.free_on(best.node).gpus;
  std::vector<std::pair<double, DomainId>> cheaper;
  const auto consider = [&](NodeId id) {
    if (!open.contains(id) || nodes_.free_on(id).gpus != free_gpus) return;
    const DomainId leaf = leaf_of(id);
    if (const double cost = domain_cost_.of(leaf); cost < to_beat) cheaper.emplace_back(cost, leaf);
  };
  if (ask.only) {
    std::ranges::for_each(*ask.only, consider);
  } else {
    open.for_each(consider);
    cluster_.count_steps(static_cast<Steps>(open.size() / kDomainCostsInAStep));
  }

  const NodeScorer scorer(cluster_, fragmentation(), *ask.request);
  const auto scored = cheaper.begin() + std::min(std::ssize(cheaper), kMaxTiesScored);
  std::ranges::partial_sort(cheaper, scored);
  for (const auto& [cost, leaf] : std::ranges::subrange(cheaper.begin(), scored)) {
    const std::optional<Fit> fit = score_node(static_cast<NodeId>(network[leaf].host));
    if (fit && scorer.fit_equally_well(*fit, best)) return *fit;
  }
  return best;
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
