#include "placement/search/shapes.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace weft {
namespace {

// Tells members apart by the selectors that bear on the gang: its own, and those of the pods on the
// nodes. Labels that no selector reads, such as a member's index, make no difference.
class MemberSelectors {
 public:
  MemberSelectors(const PodIndex& index, const GangAsk& gang, std::span<const std::size_t> members)
      : index_(index) {
    add(index.anti_affinity() | std::views::keys);
    add(index.preferred() | std::views::keys);
    for (const std::size_t member : members) {
      const SharedProfile& pod = gang.members[member].profile;
      if (!pod) continue;
      add(pod->rules.affinity);
      add(pod->rules.anti_affinity);
      add(pod->rules.preferred);
      add(pod->rules.spread);
    }
  }

  bool are_alike(const SharedProfile& a, const SharedProfile& b) const {
    if (selectors_.empty() || a == b) return true;
    return a && b && a->rules == b->rules &&
           std::ranges::all_of(selectors_, [&](const PodSelector& each) {
             return index_.selects(each, *a) == index_.selects(each, *b);
           });
  }

 private:
  void add(const auto& rules) {
    for (const auto& rule : rules) selectors_.insert(rule.pods);
  }

  const PodIndex& index_;
  // NOLINTNEXTLINE(modernize-use-transparent-functors): Only the converted keys compare.
  std::set<std::reference_wrapper<const PodSelector>, std::less<PodSelector>> selectors_;
};

// Defers the rules of `shape` that count the members of `other`.
void defer_rules(Shape& shape, const Shape& other, const PodIndex& index) {
  const PodProfile& pod = *shape.profile;
  if (!shape.leader && index.attracts(*other.profile, pod) && !index.attracts(pod, pod)) {
    shape.leader = other.members.front();
    shape.deferred.affinity = true;
  }
  for (const SpreadConstraint& constraint : pod.rules.spread) {
    if (!index.selects(constraint.pods, *other.profile)) continue;
    (constraint.is_required ? shape.deferred.spread : shape.deferred.preferences) = true;
  }
  for (const AffinityTerm& term : pod.rules.preferred) {
    if (index.selects(term.pods, *other.profile)) shape.deferred.preferences = true;
  }
}

void add_filters(std::vector<Shape>& shapes, const Cluster& cluster) {
  for (Shape& shape : shapes) {
    if (shape.profile && !shape.profile->rules.empty()) {
      for (const Shape& other : shapes) {
        const bool has_other_members = &other != &shape || shape.count() > 1;
        if (other.profile && has_other_members) defer_rules(shape, other, cluster.pods());
      }
    }
    shape.filter = PodFilter(cluster, shape.profile, shape.deferred);
  }
}

}  // namespace

MainMembers find_main_members(const GangAsk& gang) {
  const auto gpus_of = [](const Ask& member) { return member.request->resources.gpus; };
  MainMembers main{*std::ranges::max_element(gang.members, {}, gpus_of)->request};
  Resources& least = main.least.resources;
  for (const Ask& member : gang.members) {
    if (all_but_size(*member.request) != all_but_size(main.least)) continue;
    ++main.count;
    least.cpu_milli = std::min(least.cpu_milli, member.request->resources.cpu_milli);
    least.memory_bytes = std::min(least.memory_bytes, member.request->resources.memory_bytes);
  }
  return main;
}

SizelessAsk::SizelessAsk(GangAsk gang)
    : request_(without_size(find_main_members(gang).least)), ask_(std::move(gang)) {
  for (Ask& member : ask_.members) {
    if (all_but_size(*member.request) == all_but_size(request_)) member.request = &request_;
  }
}

Network::Run list_required_domains(const Network& network, const GangAsk& gang) {
  const std::size_t depth = network.depth_of(gang.layout.required.name).value_or(0);
  for (const Peer& peer : gang.peers) {
    const auto leaf = network.leaf_of(static_cast<std::size_t>(peer.node));
    if (!leaf || !peer.pins || peer.gpus.empty()) continue;
    const DomainId own = network.ancestor(*leaf, depth);
    return {own, own + 1};
  }
  return network.under(Network::kRoot, depth);
}

int Shape::most_on(NodeId node, int limit) const {
  const bool keeps_apart = std::ranges::any_of(filter.rules(), [&](const PodFilter::Rule& rule) {
    return rule.keeps_apart() && rule.has_label(node);
  });
  return keeps_apart ? std::min(limit, 1) : limit;
}

std::vector<Shape> sort_into_shapes(const Cluster& cluster, const GangAsk& gang,
                                    std::span<const std::size_t> members) {
  const MemberSelectors selectors(cluster.pods(), gang, members);
  std::vector<Shape> shapes;
  for (const std::size_t index : members) {
    const Ask& ask = gang.members[index];
    auto shape = std::ranges::find_if(shapes, [&](const Shape& each) {
      return !each.only && !ask.only && *each.request == *ask.request &&
             selectors.are_alike(each.profile, ask.profile);
    });
    if (shape == shapes.end()) {
      shape = shapes.insert(shape, {.request = ask.request, .profile = ask.profile});
    }
    shape->members.push_back(index);
    shape->rejected.insert(ask.rejected.begin(), ask.rejected.end());
    if (ask.only) shape->only.emplace(ask.only->begin(), ask.only->end());
  }
  std::ranges::sort(shapes, [](const Shape& a, const Shape& b) {
    return std::tuple(b.request->resources.gpus, b.count(), a.members[0]) <
           std::tuple(a.request->resources.gpus, a.count(), b.members[0]);
  });
  add_filters(shapes, cluster);
  return shapes;
}

std::vector<Shape> sort_into_shapes(const Cluster& cluster, const GangAsk& gang) {
  std::vector<std::size_t> all(gang.members.size());
  std::iota(all.begin(), all.end(), 0);
  return sort_into_shapes(cluster, gang, all);
}

bool meets_pod_rules(Cluster& cluster, const GangAsk& gang, std::span<const Allocation> placement) {
  const auto is_subject_to_rules = [&](const Ask& member) {
    const SharedProfile& pod = member.profile;
    return pod && (!pod->rules.empty() || cluster.pods().repels(*pod));
  };
  if (std::ranges::none_of(gang.members, is_subject_to_rules)) return true;
  Trial trial(cluster);
  for (const Allocation& allocation : placement) trial.release(allocation);
  for (std::size_t i = 0; i < placement.size(); ++i) {
    const PodFilter filter(cluster, gang.members[i].profile, {.preferences = true});
    if (!filter.admits(placement[i].node)) return false;
    trial.allocate(placement[i]);
  }
  return true;
}

ExclusiveDomains::ExclusiveDomains(const Shape& shape) {
  for (const PodFilter::Rule& rule : shape.filter.rules()) {
    if (rule.keeps_apart()) rules_.push_back(rule.counts.get());
  }
}

bool ExclusiveDomains::take(NodeId node) {
  const auto is_taken = [&](const PodCounts* rule) {
    return taken_.contains({rule, rule->domain_of(node)});
  };
  if (std::ranges::any_of(rules_, is_taken)) return false;
  for (const PodCounts* rule : rules_) {
    if (rule->domain_of(node) != TopologyDomains::kNone) {
      taken_.emplace(rule, rule->domain_of(node));
    }
  }
  return true;
}

}  // namespace weft
