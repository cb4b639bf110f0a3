#include "placement/search/gang_trial.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "placement/cluster/node_devices.h"
#include "placement/search/node_picker.h"
#include "placement/search/replica_spread.h"

namespace weft {
namespace {

// The search's work limit: how many domains of one level may look large enough and then fail.
constexpr int kMaxFailedDomains = 256;

}  // namespace

void GangTrial::up_from(NodeId node, const auto& visit) const {
  const auto leaf = network_.leaf_of(static_cast<std::size_t>(node));
  if (!leaf) return;
  for (DomainId id = *leaf; id != Network::kRoot; id = network_[id].parent) visit(id);
  visit(Network::kRoot);
}

GangTrial::GangTrial(Cluster& cluster, const FragmentationCost& fragmentation,
                     const Network& network, const GangAsk& gang, const Request& main)
    : cluster_(cluster),
      fragmentation_(fragmentation),
      network_(network),
      gang_(gang),
      main_(main),
      replicas_in_(network.size()),
      allocations_(gang.members.size()),
      progress_{.occupied = std::vector<bool>(network.size())} {
  for (const Peer& peer : gang.peers) {
    progress_.rails.add(peer.gpus);
    up_from(peer.node, [&](DomainId id) { progress_.occupied[id] = true; });
  }
  if (gang.replicas != nullptr) count_other_replicas();
}

void GangTrial::count_other_replicas() {
  std::map<NodeId, int> others = gang_.replicas->by_node;
  for (const Peer& peer : gang_.peers) others[peer.node] -= peer.pins ? 1 : 0;
  for (const auto& each : others) {
    up_from(each.first, [&](DomainId id) { replicas_in_[id] += std::max(each.second, 0); });
  }
}

int GangTrial::most_members(NodeId node, const Shape& shape) const {
  std::int64_t most = shape.most_on(node, kMaxGangSize);
  const std::int64_t each = gang_.allowance.empty() ? 0 : parts_on(cluster_[node], *shape.request);
  if (each > 0) {
    const auto taken = progress_.parts_taken.find(node);
    const std::int64_t left =
        gang_.allowed_on(node) - (taken == progress_.parts_taken.end() ? 0 : taken->second);
    most = std::min(most, left / each);
  }
  return static_cast<int>(most);
}

GangTrial::ShapeScores GangTrial::score_shape(const Shape& shape, DomainId scope,
                                              Units units) const {
  const auto [first, end] = network_.under(scope, network_.node_depth());
  const NodeScorer scorer(cluster_, fragmentation_, *shape.request);
  const bool tiered = is_main(shape);
  const auto costs = std::make_shared<std::vector<Cost>>(end - first);
  std::vector<int> slots(end - first);
  const PodFilter filter = filter_for(shape);
  for (DomainId leaf = first; leaf < end; ++leaf) {
    const NodeId id = node_of(leaf);
    auto fit = shape.may_use(id) && filter.admits(id) ? scorer.score(id) : std::nullopt;
    if (!fit) continue;
    fit->cost.wishes.pod_penalty = filter.penalty(id);
    if (tiered && !tier_.contains(cluster_[id], fit->cost.wishes)) continue;
    (*costs)[leaf - first] = fit->cost;
    slots[leaf - first] = count_slots(cluster_[id], *shape.request, most_members(id, shape));
  }
  const auto prefers = [costs, base = first](DomainId a, DomainId b) {
    return std::tie((*costs)[a - base], a) < std::tie((*costs)[b - base], b);
  };
  keep_one_node_of_each_domain(shape, slots, first, prefers);
  const auto slots_of = [&slots, base = first](DomainId leaf) { return slots[leaf - base]; };
  // Units that do not divide this shape's count are meant for another shape, so its members are
  // placed one by one.
  if (!tiered || shape.count() % units[0] != 0) units.assign(units.size(), 1);
  return {costs, TightFit(network_, {scope, shape.count(), std::move(units), &progress_.occupied,
                                     slots_of, prefers})};
}

// The filter is made anew, so that it sees the terms of the members that are already placed.
PodFilter GangTrial::filter_for(const Shape& shape) const {
  DeferredRules deferred = shape.deferred;
  if (shape.leader && allocations_[*shape.leader].pod) deferred.affinity = false;
  return {cluster_, shape.profile, deferred};
}

void GangTrial::keep_one_node_of_each_domain(const Shape& shape, std::vector<int>& slots,
                                             DomainId first, const auto& prefers) const {
  ExclusiveDomains domains(shape);
  if (domains.empty()) return;
  std::vector<DomainId> leaves(slots.size());
  std::iota(leaves.begin(), leaves.end(), first);
  std::ranges::sort(leaves, prefers);
  for (const DomainId leaf : leaves) {
    if (slots[leaf - first] > 0 && !domains.take(node_of(leaf))) slots[leaf - first] = 0;
  }
}

std::vector<DomainId> GangTrial::large_enough(const TightFit& fit, const Shape& shape,
                                              DomainId scope, std::size_t depth) const {
  std::vector<DomainId> domains;
  for (auto [id, end] = network_.under(scope, depth); id < end; ++id) {
    if (fit.capacity(id) >= shape.count()) domains.push_back(id);
  }
  return domains;
}

std::int64_t GangTrial::free_gpus_in(DomainId id) const {
  std::int64_t gpus = 0;
  for (auto [leaf, end] = network_.under(id, network_.node_depth()); leaf < end; ++leaf) {
    gpus += cluster_[node_of(leaf)].free_resources().gpus;
  }
  return gpus;
}

// Sorts the domains best first: least crowded by the service's other replicas, then spanning the
// fewest domains, then the tightest fit, and then the least DomainCost.
void GangTrial::rank(std::vector<DomainId>& domains, ShapeScores& scores, DomainId scope) {
  if (domains.size() < 2) return;
  domain_cost_.prepare(network_, gang_.run);
  const DomainId first_leaf = network_.under(scope, network_.node_depth()).first;
  const int share = share_of_a_domain(replicas_in_[Network::kRoot]);
  std::vector<std::tuple<std::vector<int>, double, Cost, int, double, int, DomainId>> ranks;
  for (const DomainId id : domains) {
    std::vector<int> replicas;
    for (std::size_t depth = 1; replicas_in_[Network::kRoot] > 0 && depth <= network_[id].depth;
         ++depth) {
      replicas.push_back(count_excess_replicas(replicas_in_[network_.ancestor(id, depth)], share));
    }
    const bool is_node = network_[id].depth == network_.node_depth();
    Cost cost = is_node ? (*scores.costs)[id - first_leaf] : Cost();
    cost.minus_busy_until = {};
    if (gang_.members.size() > 1) cost.newly_stranded = 0;  // It applies to one member only.
    ranks.emplace_back(std::move(replicas), scores.fit.cost(id), cost, scores.fit.capacity(id),
                       domain_cost_.of(id), scores.fit.capacity(network_[id].parent), id);
  }
  std::ranges::sort(ranks);
  std::ranges::transform(ranks, domains.begin(),
                         [](const auto& each) { return std::get<DomainId>(each); });
}

bool GangTrial::has_domain_for(const Shape& shape, std::size_t depth, const Units& units) const {
  const ShapeScores scores = score_shape(shape, Network::kRoot, units);
  return !large_enough(scores.fit, shape, Network::kRoot, depth).empty();
}

bool GangTrial::enclose(const Enclosure& enclosure, const Fill& fill) {
  const std::vector<Shape>& shapes = enclosure.shapes;
  const DomainId scope = enclosure.scope;
  const std::size_t depth = std::max(enclosure.depth, network_[scope].depth);
  if (enclosure.pin) {
    const DomainId own = network_.ancestor(*enclosure.pin, depth);
    const bool is_in_scope = network_.ancestor(own, network_[scope].depth) == scope;
    return is_in_scope ? try_domain(own, fill) : enclosure.depth == 0 && try_domain(scope, fill);
  }
  std::int64_t gpus = 0;
  for (const Shape& shape : shapes) gpus += shape.gpus();
  ShapeScores scores = score_shape(shapes[0], scope, enclosure.units);
  // Being near the members that are already placed matters more than a narrow domain, and so do
  // the members' preferences about each other.
  const bool stays_wide = progress_.occupied[Network::kRoot] ||
                          (enclosure.is_in_order && shapes[0].deferred.preferences);
  const std::size_t narrowest = stays_wide ? depth : network_.node_depth();
  for (std::size_t at = narrowest + 1; at-- > depth;) {
    std::vector<DomainId> domains = large_enough(scores.fit, shapes[0], scope, at);
    if (shapes.size() > 1) {
      std::erase_if(domains, [&](DomainId id) { return free_gpus_in(id) < gpus; });
    }
    rank(domains, scores, scope);
    int failures = 0;
    for (const DomainId id : domains) {
      if (try_domain(id, fill)) return true;
      if (++failures == kMaxFailedDomains) break;
    }
  }
  return false;
}

bool GangTrial::try_domain(DomainId id, const Fill& fill) {
  Trial trial(cluster_);
  Progress before = progress_;
  if (fill(id)) {
    trial.keep();
    return true;
  }
  progress_ = std::move(before);
  for (; settled_.size() > progress_.settled; settled_.pop_back()) {
    allocations_[settled_.back()] = {};
  }
  return false;
}

// If a shape fails because earlier shapes took the capacity that it needs, there is one more
// attempt with that shape first.
bool GangTrial::fill_shapes(std::vector<Shape> shapes, DomainId scope, const Units& units) {
  auto failed = shapes.begin();
  const auto fill = [&](DomainId id) {
    failed = std::ranges::find_if_not(
        shapes, [&](const Shape& shape) { return fill_shape(shape, id, units); });
    return failed == shapes.end();
  };
  if (shapes.size() < 2) return fill(scope);
  if (try_domain(scope, fill)) return true;
  if (failed == shapes.begin()) return false;
  std::rotate(shapes.begin(), failed, failed + 1);
  return fill(scope);
}

bool GangTrial::place_in_order(std::span<const std::size_t> members,
                               const std::vector<Shape>& shapes,
                               const std::function<DomainId(const Shape&)>& scope_of) {
  std::map<std::size_t, std::pair<const Shape*, NodePicker*>> by_member;
  std::deque<NodePicker> pickers;
  for (const Shape& shape : shapes) {
    pickers.emplace_back(NodeScorer(cluster_, fragmentation_, *shape.request), network_,
                         scope_of(shape));
    for (const std::size_t member : shape.members) by_member[member] = {&shape, &pickers.back()};
  }
  Trial trial(cluster_);
  for (const std::size_t member : members) {
    const Shape& shape = *by_member[member].first;
    const auto is_usable = [&](const Fit& fit) {
      UnmetPreferences wishes = fit.cost.wishes;
      wishes.pod_penalty = tier_.worst.pod_penalty;  // NodePicker ranks by the penalty itself.
      return shape.may_use(fit.node) && most_members(fit.node, shape) > 0 &&
             (!is_main(shape) || tier_.contains(cluster_[fit.node], wishes));
    };
    const PodFilter filter(cluster_, gang_.members[member].profile);
    const auto fit = by_member[member].second->pick(filter, progress_.occupied, is_usable);
    if (!fit) return false;
    settle(member, *fit, trial);
  }
  trial.keep();
  return true;
}

void GangTrial::settle(std::size_t member, const Fit& fit, Trial& trial) {
  const Ask& ask = gang_.members[member];
  trial.allocate(allocations_[member] = fit.allocation_for(cluster_, *ask.request, ask.profile));
  settled_.push_back(member);
  progress_.settled = settled_.size();
  if (!gang_.allowance.empty()) {
    progress_.parts_taken[fit.node] += parts_on(cluster_[fit.node], *ask.request);
  }
  up_from(fit.node, [&](DomainId id) { progress_.occupied[id] = true; });
}

bool GangTrial::fill_shape(const Shape& shape, DomainId scope, const Units& units) {
  ShapeScores scores = score_shape(shape, scope, units);
  if (scores.fit.capacity(scope) < shape.count()) return false;
  const std::vector<TightFit::Share> shares = scores.fit.split(scope);
  GpuSet free_on_all = GpuSet::first(kMaxGpusPerNode);
  for (const auto& share : shares) {
    free_on_all = free_on_all & cluster_[node_of(share.leaf)].free_gpus();
  }

  const Request& request = *shape.request;
  const NodeScorer scorer(cluster_, fragmentation_, request);
  Trial trial(cluster_);
  auto member = shape.members.begin();
  for (const auto [leaf, pods] : shares) {
    for (int i = 0; i < pods; ++i) {
      auto fit = scorer.score(node_of(leaf));
      if (!fit) return false;
      // With require-locality, the node's slots were counted with the GPUs that the node's
      // DeviceChooser picks, so several pods on one node must keep those.
      if (!fit->gpus.empty() && (pods == 1 || request.locality == Locality())) {
        fit->gpus = progress_.rails.choose(cluster_[fit->node], request, fit->gpus, free_on_all);
      }
      settle(*member++, *fit, trial);
    }
  }
  trial.keep();
  return true;
}

}  // namespace weft
