#include "placement/search/gang_search.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "placement/search/fit.h"
#include "placement/search/node_picker.h"
#include "placement/search/parallel_groups.h"
#include "placement/search/rails.h"
#include "placement/search/shapes.h"
#include "placement/search/tiers.h"
#include "placement/search/tight_fit.h"

namespace weft {
namespace {

// The search's work limit: how many domains of one level may look large enough and then fail.
constexpr int kMaxFailedDomains = 256;

class GangSearch {
 public:
  GangSearch(Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
             const GangAsk& gang)
      : cluster_(cluster),
        fragmentation_(fragmentation),
        network_(network),
        gang_(gang),
        required_depth_(network.depth_of(gang.layout.required.name).value_or(0)),
        segment_depth_(network.depth_of(gang.layout.segment_level.name)),
        groups_(network, gang.layout),
        replicas_in_(network.size()),
        progress_{.allocations = std::vector<Allocation>(gang.members.size()),
                  .occupied = std::vector<bool>(network.size())} {
    const std::vector<Shape> shapes = sort_into_shapes(cluster, gang);
    for (const Shape& shape : shapes) {
      const bool helps = shape.gpus() == 0 && shapes[0].gpus() > 0;
      (helps ? helpers_ : workers_).push_back(shape);
      has_rules_ |= !shape.filter.rules().empty();
      is_in_order_ |= shape.is_placed_in_order();
    }
    for (const Peer& peer : gang.peers) {
      progress_.rails.add(peer.gpus);
      up_from(peer.node, [&](DomainId id) { progress_.occupied[id] = true; });
    }
    if (gang.replicas != nullptr) count_other_replicas();
  }

  std::optional<std::vector<Allocation>> run() {
    if (search()) return std::move(progress_.allocations);
    if (!has_rules_ && !is_in_order_) return std::nullopt;
    is_in_order_ = !is_in_order_;
    return search() ? std::optional(std::move(progress_.allocations)) : std::nullopt;
  }

 private:
  // The state that a failed attempt must restore, besides its allocations in the cluster.
  struct Progress {
    std::vector<Allocation> allocations;
    std::vector<bool> occupied;
    Rails rails;
    std::map<NodeId, std::int64_t> parts_taken;  // Tracked only if the gang has an allowance.
  };
  using Fill = std::function<bool(DomainId)>;

  void up_from(NodeId node, const auto& visit) const {
    const auto leaf = network_.leaf_of(static_cast<std::size_t>(node));
    if (!leaf) return;
    for (DomainId id = *leaf; id != Network::kRoot; id = network_[id].parent) visit(id);
    visit(Network::kRoot);
  }
  void count_other_replicas() {
    std::map<NodeId, int> others = gang_.replicas->by_node;
    for (const Peer& peer : gang_.peers) others[peer.node] -= peer.pins ? 1 : 0;
    for (const auto& each : others) {
      up_from(each.first, [&](DomainId id) { replicas_in_[id] += std::max(each.second, 0); });
    }
  }
  NodeId node_of(DomainId leaf) const { return static_cast<NodeId>(network_[leaf].host); }
  bool is_helper(const Request& request) const {
    return request.resources.gpus == 0 && workers_[0].gpus() > 0;
  }
  bool is_main(const Shape& shape) const { return *shape.request == *workers_[0].request; }

  bool search() {
    std::vector<std::size_t> depths = {required_depth_};
    if (const auto preferred = network_.depth_of(gang_.layout.preferred.name);
        preferred > required_depth_) {
      depths.insert(depths.begin(), *preferred);
    }
    const std::vector<Tier> tiers = list_tiers(cluster_, network_, workers_[0]);
    for (const std::size_t depth : depths) {
      for (const Tier& tier : tiers) {
        tier_ = tier;
        if (attempt(depth)) return true;
      }
    }
    return false;
  }

  bool attempt(std::size_t depth) {
    const auto fill = [&](DomainId id) {
      if (is_in_order_) return fill_in_order(id);
      return (segment_depth_ ? fill_segments(id) : fill_shapes(workers_, id, units_)) &&
             place_helpers(id) && meets_pod_rules(cluster_, gang_, progress_.allocations);
    };
    const auto pin = find_pin([](const Peer&) { return true; });
    const std::vector<int> required = groups_.required();
    units_ = groups_.narrowest(workers_[0], depth, [&](const std::vector<int>& units) {
      const ShapeScores scores = score_shape(workers_[0], Network::kRoot, units);
      return !large_enough(scores.fit, workers_[0], Network::kRoot, depth).empty();
    });
    if (enclose(workers_, Network::kRoot, depth, pin, fill)) return true;
    return std::exchange(units_, required) != required &&
           enclose(workers_, Network::kRoot, depth, pin, fill);
  }

  // Returns the node of a peer that ties the gang to a domain. A peer without GPUs does so only if
  // it is in a domain of the required level.
  std::optional<DomainId> find_pin(const auto& counts) const {
    for (const Peer& peer : gang_.peers) {
      const bool matters = peer.pins && counts(peer) &&
                           (!peer.gpus.empty() || in_a_required_domain(cluster_[peer.node]));
      if (const auto leaf = network_.leaf_of(static_cast<std::size_t>(peer.node));
          leaf && matters) {
        return leaf;
      }
    }
    return std::nullopt;
  }

  std::optional<DomainId> find_segment_pin(std::size_t segment) const {
    const auto size = static_cast<std::size_t>(gang_.layout.segment_size);
    return find_pin(
        [&](const Peer& peer) { return !peer.gpus.empty() && peer.ordinal / size == segment; });
  }

  bool in_a_required_domain(const Node& node) const {
    if (required_depth_ == 0 || required_depth_ == network_.node_depth()) {
      return required_depth_ > 0;
    }
    return node.spec.labels.contains(network_.levels()[required_depth_ - 1].label);
  }

  int most_members(NodeId node, const Shape& shape) const {
    std::int64_t most = shape.most_on(node, kMaxGangSize);
    const std::int64_t each =
        gang_.allowance.empty() ? 0 : cluster_[node].parts_of(shape.request->resources);
    if (each > 0) {
      const auto taken = progress_.parts_taken.find(node);
      const std::int64_t left =
          gang_.allowed_on(node) - (taken == progress_.parts_taken.end() ? 0 : taken->second);
      most = std::min(most, left / each);
    }
    return static_cast<int>(most);
  }

  // The scores of the nodes of one domain for one shape, in the cluster's current state.
  struct ShapeScores {
    std::shared_ptr<std::vector<Cost>> costs;  // The cost of one member, indexed by leaf.
    TightFit fit;
  };

  ShapeScores score_shape(const Shape& shape, DomainId scope, std::vector<int> units) const {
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
  PodFilter filter_for(const Shape& shape) const {
    DeferredRules deferred = shape.deferred;
    if (shape.leader && progress_.allocations[*shape.leader].pod) deferred.affinity = false;
    return {cluster_, shape.profile, deferred};
  }

  void keep_one_node_of_each_domain(const Shape& shape, std::vector<int>& slots, DomainId first,
                                    const auto& prefers) const {
    ExclusiveDomains domains(shape);
    if (domains.empty()) return;
    std::vector<DomainId> leaves(slots.size());
    std::iota(leaves.begin(), leaves.end(), first);
    std::ranges::sort(leaves, prefers);
    for (const DomainId leaf : leaves) {
      if (slots[leaf - first] > 0 && !domains.take(node_of(leaf))) slots[leaf - first] = 0;
    }
  }

  std::vector<DomainId> large_enough(const TightFit& fit, const Shape& shape, DomainId scope,
                                     std::size_t depth) const {
    std::vector<DomainId> domains;
    for (auto [id, end] = network_.under(scope, depth); id < end; ++id) {
      if (fit.capacity(id) >= shape.count()) domains.push_back(id);
    }
    return domains;
  }

  std::int64_t free_gpus_in(DomainId id) const {
    std::int64_t gpus = 0;
    for (auto [leaf, end] = network_.under(id, network_.node_depth()); leaf < end; ++leaf) {
      gpus += cluster_[node_of(leaf)].free_resources().gpus;
    }
    return gpus;
  }

  // Sorts the domains best first: farthest from the service's other replicas, then spanning the
  // fewest domains, then the tightest fit.
  void rank(std::vector<DomainId>& domains, ShapeScores& scores, DomainId scope) const {
    if (domains.size() < 2) return;
    const DomainId first_leaf = network_.under(scope, network_.node_depth()).first;
    std::vector<std::tuple<std::vector<int>, double, Cost, int, int, DomainId>> ranks;
    for (const DomainId id : domains) {
      std::vector<int> replicas;
      for (std::size_t depth = 1; replicas_in_[Network::kRoot] > 0 && depth <= network_[id].depth;
           ++depth) {
        replicas.push_back(replicas_in_[network_.ancestor(id, depth)]);
      }
      const bool is_node = network_[id].depth == network_.node_depth();
      Cost cost = is_node ? (*scores.costs)[id - first_leaf] : Cost();
      if (gang_.members.size() > 1) cost.newly_stranded = 0;  // It applies to one member only.
      ranks.emplace_back(std::move(replicas), scores.fit.cost(id), cost, scores.fit.capacity(id),
                         scores.fit.capacity(network_[id].parent), id);
    }
    std::ranges::sort(ranks);
    std::ranges::transform(ranks, domains.begin(),
                           [](const auto& each) { return std::get<DomainId>(each); });
  }

  // Finds one domain within `scope`, at `depth` or narrower, in which `fill` places `shapes`.
  bool enclose(const std::vector<Shape>& shapes, DomainId scope, std::size_t depth,
               std::optional<DomainId> pin, const Fill& fill) {
    depth = std::max(depth, network_[scope].depth);
    if (pin) return try_domain(network_.ancestor(*pin, depth), fill);
    std::int64_t gpus = 0;
    for (const Shape& shape : shapes) gpus += shape.gpus();
    ShapeScores scores = score_shape(shapes[0], scope, units_);
    // Being near the members that are already placed matters more than a narrow domain, and so do
    // the members' preferences about each other.
    const bool stays_wide =
        progress_.occupied[Network::kRoot] || (is_in_order_ && shapes[0].deferred.preferences);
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

  bool try_domain(DomainId id, const Fill& fill) {
    Trial trial(cluster_);
    Progress before = progress_;
    if (fill(id)) {
      trial.keep();
      return true;
    }
    progress_ = std::move(before);
    return false;
  }

  // If a shape fails because earlier shapes took the capacity that it needs, there is one more
  // attempt with that shape first.
  bool fill_shapes(std::vector<Shape> shapes, DomainId scope, const std::vector<int>& units) {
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

  // Complete segments of the main shape are placed together. Every other segment is placed as a
  // small gang of its own.
  bool fill_segments(DomainId scope) {
    const auto size = static_cast<std::size_t>(gang_.layout.segment_size);
    std::map<std::size_t, std::vector<std::size_t>> segments;
    for (const Shape& shape : workers_) {
      for (const std::size_t member : shape.members) {
        segments[gang_.members[member].ordinal / size].push_back(member);
      }
    }
    Shape whole = workers_[0];
    whole.members.clear();
    std::erase_if(segments, [&](const auto& segment) {
      const std::vector<std::size_t>& members = segment.second;
      const bool is_whole =
          members.size() == size && std::ranges::all_of(members, [&](std::size_t member) {
            return std::ranges::binary_search(workers_[0].members, member);
          });
      if (is_whole) whole.members.insert(whole.members.end(), members.begin(), members.end());
      return is_whole;
    });
    const std::vector<int> singly = groups_.none();
    const auto fill_others = [&](bool pinned) {
      return std::ranges::all_of(segments, [&](const auto& segment) {
        const auto pin = find_segment_pin(segment.first);
        if (pin.has_value() != pinned) return true;
        const std::vector<Shape> shapes = sort_into_shapes(cluster_, gang_, segment.second);
        return enclose(shapes, scope, *segment_depth_, pin,
                       [&](DomainId id) { return fill_shapes(shapes, id, singly); });
      });
    };
    const std::vector<int> units = whole.count() % units_[0] == 0 ? units_ : groups_.required();
    return fill_others(true) && (whole.members.empty() || fill_shape(whole, scope, units)) &&
           fill_others(false);
  }

  // Members without GPUs do not count toward the gang's span, but must stay in its required domain.
  // A member that can use no node with that level's label, such as a launcher on a CPU pool, may go
  // anywhere.
  DomainId scope_of_helper(const Shape& shape, DomainId id) const {
    const bool confined = std::ranges::any_of(cluster_.nodes(), [&](const Node& node) {
      return in_a_required_domain(node) && could_ever_hold(node, *shape.request);
    });
    return confined ? network_.ancestor(id, required_depth_) : Network::kRoot;
  }

  bool place_helpers(DomainId id) {
    return std::ranges::all_of(helpers_, [&](const Shape& shape) {
      return fill_shape(shape, scope_of_helper(shape, id), groups_.none());
    });
  }

  // Places the members in order of rank. Each run of workers of one segment gets a domain first.
  bool fill_in_order(DomainId scope) {
    const auto size = static_cast<std::size_t>(gang_.layout.segment_size);
    const auto segment_of = [&](std::size_t member) {
      const bool has_one = segment_depth_ && !is_helper(*gang_.members[member].request);
      return has_one ? std::optional(gang_.members[member].ordinal / size) : std::nullopt;
    };
    for (std::size_t next = 0; next < gang_.members.size();) {
      const std::optional<std::size_t> segment = segment_of(next);
      std::vector<std::size_t> run;
      while (next < gang_.members.size() && segment_of(next) == segment) run.push_back(next++);
      const std::vector<Shape> shapes = sort_into_shapes(cluster_, gang_, run);
      const auto fill = [&](DomainId id) { return place_in_order(run, shapes, id); };
      const bool is_placed =
          segment ? enclose(shapes, scope, *segment_depth_, find_segment_pin(*segment), fill)
                  : fill(scope);
      if (!is_placed) return false;
    }
    return true;
  }

  bool place_in_order(std::span<const std::size_t> members, const std::vector<Shape>& shapes,
                      DomainId scope) {
    std::map<std::size_t, std::pair<const Shape*, NodePicker*>> by_member;
    std::deque<NodePicker> pickers;
    for (const Shape& shape : shapes) {
      pickers.emplace_back(NodeScorer(cluster_, fragmentation_, *shape.request), network_,
                           is_helper(*shape.request) ? scope_of_helper(shape, scope) : scope);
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

  void settle(std::size_t member, const Fit& fit, Trial& trial) {
    const Ask& ask = gang_.members[member];
    trial.allocate(progress_.allocations[member] = fit.allocation_for(*ask.request, ask.profile));
    if (!gang_.allowance.empty()) {
      progress_.parts_taken[fit.node] += cluster_[fit.node].parts_of(ask.request->resources);
    }
    up_from(fit.node, [&](DomainId id) { progress_.occupied[id] = true; });
  }

  bool fill_shape(const Shape& shape, DomainId scope, const std::vector<int>& units) {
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

  Cluster& cluster_;
  const FragmentationCost& fragmentation_;
  const Network& network_;
  const GangAsk& gang_;
  std::vector<Shape> workers_;  // The first is the main shape.
  std::vector<Shape> helpers_;
  const std::size_t required_depth_;
  const std::optional<std::size_t> segment_depth_;
  const ParallelGroups groups_;
  std::vector<int> replicas_in_;  // The number of the service's other replicas in each domain.
  bool has_rules_ = false;

  bool is_in_order_ = false;
  Tier tier_;
  std::vector<int> units_;
  Progress progress_;
};

}  // namespace

std::optional<std::vector<Allocation>> place_gang(Cluster& cluster,
                                                  const FragmentationCost& fragmentation,
                                                  const Network& network, const GangAsk& gang) {
  return GangSearch(cluster, fragmentation, network, gang).run();
}

}  // namespace weft
