#include "placement/explain/gang_reasons.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "placement/explain/pod_rule_reasons.h"
#include "placement/search/domain_tree.h"
#include "placement/search/fit.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// How many members of one shape fit, in each domain.
struct Capacity {
  Capacity(NodeIndex& index, const Network& network, const Shape& shape)
      : by_domain(network.size()) {
    const Cluster& cluster = index.cluster();
    Request without_locality = *shape.request;
    without_locality.locality = {};
    const NodeIndex::Entry& nodes = index.of(without_locality);
    rules_admit_a_node = shape.filter.rules().empty() || nodes.permitted.any([&](NodeId id) {
      return shape.may_use(id) && shape.filter.admits(id) &&
             count_slots_if_empty(cluster[id], without_locality, 1) > 0;
    });
    ExclusiveDomains taken(shape);
    nodes.open.for_each([&](NodeId id) {
      cluster.count_steps(1);
      const auto leaf = network.leaf_of(static_cast<std::size_t>(id));
      if (!leaf || !shape.may_use(id)) return;
      const int limit = shape.most_on(id, kMaxGangSize);
      const int all_slots = count_slots(cluster[id], without_locality, kMaxGangSize);
      const int slots = std::min(all_slots, limit);
      ignoring_pod_rules += all_slots;
      if (slots == 0 || !shape.filter.admits(id) || !taken.take(id)) return;
      ignoring_locality += slots;
      most_on_a_node = std::max(most_on_a_node, slots);
      const int wired = count_slots(cluster[id], *shape.request, limit);
      for (DomainId each = *leaf; each != Network::kRoot; each = network[each].parent) {
        by_domain[each] += wired;
      }
      by_domain[Network::kRoot] += wired;
    });
  }

  int now() const { return by_domain[Network::kRoot]; }

  // For a shape of which too few members fit now.
  Reason reason(const Shape& shape) const {
    if (ignoring_locality >= shape.count()) return Reason::topology;
    const bool rules_block = !shape.filter.rules().empty() &&
                             (ignoring_pod_rules >= shape.count() || !rules_admit_a_node);
    return rules_block ? Reason::pod_affinity : Reason::no_room;
  }

  std::vector<int> by_domain;
  int ignoring_locality = 0;
  int ignoring_pod_rules = 0;
  bool rules_admit_a_node = false;
  int most_on_a_node = 0;
};

class GangExplainer {
 public:
  GangExplainer(NodeIndex& index, const Network& network, const GangAsk& gang)
      : index_(index),
        cluster_(index.cluster()),
        network_(network),
        gang_(gang),
        shapes_(sort_into_shapes(cluster_, gang)) {
    for (const Shape& shape : shapes_) capacities_.emplace_back(index, network, shape);
  }

  Refusal explain() const {
    for (const Shape& shape : shapes_) {
      const int fitting = count_if_empty(shape, Network::kRoot);
      if (fitting >= shape.count()) continue;
      return {Reason::never_fits,
              fmt::format("{}; even if empty, the nodes that it may use have capacity for {}{}. {}",
                          needs(shape), count_of(fitting, "member"), missing(shape, fitting),
                          checked(shape))};
    }
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      const int fitting = capacities_[i].now();
      if (fitting >= shapes_[i].count()) continue;
      return {capacities_[i].reason(shapes_[i]),
              fmt::format("{}; there is capacity for {}{}. {}", needs(shapes_[i]),
                          count_of(fitting, "member"), missing(shapes_[i], fitting),
                          checked(shapes_[i]))};
    }
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      if (auto lack = explain_domain(shapes_[i], capacities_[i])) {
        return {Reason::topology, *std::move(lack)};
      }
    }
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      if (auto lack = explain_spread(shapes_[i], capacities_[i])) {
        return {Reason::pod_affinity, *std::move(lack)};
      }
    }
    if (auto lack = explain_roles()) return {Reason::topology, *std::move(lack)};
    return explain_whole();
  }

 private:
  // How many of the shape's members the domain could hold if it were empty.
  int count_if_empty(const Shape& shape, DomainId domain) const {
    const NodeBits& permitted = index_.of(*shape.request).permitted;
    int slots = 0;
    for (auto [leaf, end] = network_.under(domain, network_.node_depth());
         leaf < end && slots < shape.count(); ++leaf) {
      const auto id = static_cast<NodeId>(network_[leaf].host);
      if (!permitted.contains(id)) continue;
      cluster_.count_steps(1);
      slots += count_slots_if_empty(cluster_[id], *shape.request, shape.most_on(id, shape.count()));
    }
    return slots;
  }

  std::string needs(const Shape& shape, std::string_view noun = "member") const {
    const std::int64_t gpus = shape.request->resources.gpus;
    const bool joins = std::ranges::any_of(gang_.peers, &Peer::pins);
    const std::string otherwise = shape.request->claims ? "with ResourceClaims" : "without GPUs";
    std::string text =
        fmt::format("Gang {} needs {} {}", printable(gang_.name),
                    count_of(shape.count(), fmt::format("{}{}", joins ? "more " : "", noun)),
                    gpus > 0 ? "of " + count_of(gpus, "GPU") : otherwise);
    std::vector<std::string> own;
    for (const PodFilter::Rule& rule : shape.filter.rules()) {
      if (rule.keeps_apart()) own.push_back(printable(rule.counts->query().topology_key));
    }
    if (!own.empty()) text += fmt::format(", each with its own {},", join(own, " and "));
    if (const auto depth = network_.depth_of(gang_.layout.required.name)) {
      text += fmt::format(" in one {}", printable(network_.name_of_depth(*depth)));
    }
    if (text.ends_with(',')) text.pop_back();
    return text;
  }

  static std::string missing(const Shape& shape, int fitting) {
    const std::int64_t gpus = shape.request->resources.gpus * (shape.count() - fitting);
    return gpus > 0
               ? fmt::format(", so {} {} missing", count_of(gpus, "GPU"), gpus == 1 ? "is" : "are")
               : "";
  }

  std::string checked(const Shape& shape) const {
    return describe_nodes(index_, *shape.request, shape.filter,
                          std::vector(shape.rejected.begin(), shape.rejected.end()));
  }

  std::optional<std::string> explain_domain(const Shape& shape, const Capacity& capacity) const {
    const auto depth = network_.depth_of(gang_.layout.required.name);
    if (!depth) return std::nullopt;
    auto [first, end] = network_.under(Network::kRoot, *depth);
    bool pinned = false;
    for (const Peer& peer : gang_.peers) {
      const auto leaf = network_.leaf_of(static_cast<std::size_t>(peer.node));
      if (!peer.pins || !leaf || (pinned && peer.gpus.empty())) continue;
      pinned = true;
      first = network_.ancestor(*leaf, *depth);
      end = first + 1;
    }
    DomainId best = first;
    bool could_ever_fit = false;
    for (DomainId id = first; id < end; ++id) {
      could_ever_fit = could_ever_fit || count_if_empty(shape, id) >= shape.count();
      if (capacity.by_domain[id] > capacity.by_domain[best]) best = id;
    }
    const int fitting = capacity.by_domain[best];
    if (fitting >= shape.count()) return std::nullopt;
    // If each member needs a whole node, users count in nodes rather than members.
    const std::string_view noun =
        capacity.most_on_a_node == 1 && *depth < network_.node_depth() ? "node" : "member";
    const std::string has =
        noun == "node" ? count_of(fitting, "free node") : "capacity for " + count_of(fitting, noun);
    const std::string_view even_if_empty = pinned ? " It would be too small even if empty."
                                                  : " None would be large enough even if empty.";
    return fmt::format("{}; {}, {}, has {}.{}", needs(shape, noun), pinned ? "its own" : "the best",
                       printable(network_[best].name), has, could_ever_fit ? "" : even_if_empty);
  }

  // Names the first role whose largest members fit in none of the domains that it could have.
  std::optional<std::string> explain_roles() const {
    const DomainTree tree(cluster_, network_, gang_);
    std::vector<std::string> constrained;
    for (std::size_t role = 1; role < gang_.roles.size(); ++role) {
      const DomainTree::Group& group = tree[role];
      const std::size_t depth = group.depths.back();
      if (group.all.empty() || depth == 0) continue;
      const std::string name = printable(gang_.roles[role].name);
      const std::string level = printable(network_.name_of_depth(depth));
      constrained.push_back(fmt::format("{} in one {}", name, level));
      for (std::size_t i = 0; i < shapes_.size(); ++i) {
        const auto count = std::ranges::count_if(group.all, [&](std::size_t member) {
          return std::ranges::binary_search(shapes_[i].members, member);
        });
        const DomainId best = find_best_domain(capacities_[i], depth, group.pin);
        const int fitting = capacities_[i].by_domain[best];
        if (fitting >= count) continue;
        return fmt::format(
            "Role {} of gang {} needs {} of {} in one {}; {}, {}, has capacity for {}.", name,
            printable(gang_.name), count_of(count, "member"),
            count_of(shapes_[i].request->resources.gpus, "GPU"), level,
            group.pin ? "its own" : "the best", printable(network_[best].name), fitting);
      }
    }
    if (constrained.empty()) return std::nullopt;
    constexpr std::size_t kRolesNamed = 4;
    const std::string_view more = constrained.size() > kRolesNamed ? ", and so on" : "";
    constrained.resize(std::min(constrained.size(), kRolesNamed));
    return fmt::format(
        "Gang {} needs role {}{}. Each role fits by itself, but they do not all fit "
        "together.",
        printable(gang_.name), join(constrained, ", "), more);
  }

  DomainId find_best_domain(const Capacity& capacity, std::size_t depth,
                            std::optional<DomainId> pin) const {
    if (pin) return network_.ancestor(*pin, depth);
    const auto [first, end] = network_.under(Network::kRoot, depth);
    return *std::ranges::max_element(std::views::iota(first, end), {},
                                     [&](DomainId id) { return capacity.by_domain[id]; });
  }

  // A domain takes members only until it is `maxSkew` ahead of the one that can take the fewest.
  std::optional<std::string> explain_spread(const Shape& shape, const Capacity& capacity) const {
    for (const PodFilter::Rule& rule : shape.filter.rules()) {
      if (rule.kind != PodFilter::Rule::Kind::spread || !rule.selects_own_pod) continue;
      PodCounts& counts = *rule.counts;
      counts.update(cluster_);
      std::map<int, std::int64_t> slots;  // By domain.
      for (auto [leaf, end] = network_.under(Network::kRoot, network_.node_depth()); leaf < end;
           ++leaf) {
        const auto id = static_cast<NodeId>(network_[leaf].host);
        if (!counts.query().spread->contains(cluster_[id].spec)) continue;
        slots[counts.domain_of(id)] += capacity.by_domain[leaf];
      }
      std::int64_t least = std::ssize(slots) < rule.min_domains ? 0 : kMaxAmount;
      for (const auto& [domain, free] : slots) {
        least = std::min(least, counts.in(domain).present + free);
      }
      std::int64_t fitting = 0;
      for (const auto& [domain, free] : slots) {
        fitting +=
            std::clamp<std::int64_t>(least + rule.max_skew - counts.in(domain).present, 0, free);
      }
      if (fitting >= shape.count()) continue;
      return fmt::format("{}; there is capacity for {} in {}, but {} allows only {}.", needs(shape),
                         count_of(capacity.now(), "member"), count_of(std::ssize(slots), "domain"),
                         name_rule(rule), count_of(fitting, "member"));
    }
    return std::nullopt;
  }

  std::string name_all_rules() const {
    std::set<std::string> rules;
    for (const Shape& shape : shapes_) {
      for (const PodFilter::Rule& rule : shape.filter.rules()) rules.insert(name_rule(rule));
    }
    return join(std::vector(rules.begin(), rules.end()), ", and ");
  }

  // Explains the remaining case, in which each shape fits by itself but the whole gang does not.
  Refusal explain_whole() const {
    const Layout& layout = gang_.layout;
    if (const auto depth = network_.depth_of(layout.segment_level.name)) {
      const auto size = static_cast<std::size_t>(layout.segment_size);
      const auto beside = std::ranges::find_if(gang_.peers, [&](const Peer& peer) {
        return peer.pins && !peer.gpus.empty() &&
               peer.ordinal / size == gang_.members.front().ordinal / size;
      });
      if (beside != gang_.peers.end()) {
        return {Reason::topology,
                fmt::format("{}, in the same {} as {}, where the rest of its segment is; there is "
                            "no free capacity there.",
                            needs(shapes_[0]), printable(network_.name_of_depth(*depth)),
                            cluster_[beside->node].spec.name)};
      }
      int segments = 0;
      for (auto [id, end] = network_.under(Network::kRoot, *depth); id < end; ++id) {
        segments += capacities_[0].by_domain[id] / layout.segment_size;
      }
      return {Reason::topology,
              fmt::format(
                  "{}, with each segment of {} in one {}; the whole cluster has capacity for {}.",
                  needs(shapes_[0]), count_of(layout.segment_size, "member"),
                  printable(network_.name_of_depth(*depth)), count_of(segments, "whole segment"))};
    }
    std::int64_t wanted = 0;
    std::int64_t free = 0;
    std::int64_t all = 0;
    for (const Shape& shape : shapes_) wanted += shape.gpus();
    for (const Node& node : cluster_.nodes()) {
      if (std::ranges::none_of(
              shapes_, [&](const Shape& shape) { return could_ever_hold(node, *shape.request); })) {
        continue;
      }
      free += node.free_resources().gpus;
      all += node.usable_gpus();
    }
    if (const std::string rules = name_all_rules(); !rules.empty() && wanted <= free) {
      return {
          Reason::pod_affinity,
          fmt::format("Gang {} needs {} for {}, with {} free. Each member fits by itself, but "
                      "weft found no place for all of them that meets {}.",
                      printable(gang_.name), count_of(wanted, "GPU"),
                      count_of(std::ssize(gang_.members), "member"), count_of(free, "GPU"), rules)};
    }
    const Reason if_enough = layout.required && wanted <= free ? Reason::topology : Reason::no_room;
    const Reason reason = wanted > all ? Reason::never_fits : if_enough;
    if (shapes_.size() == 1) {
      return {reason,
              fmt::format("{}, with {} free, but weft found no place for all of them together.",
                          needs(shapes_[0]), count_of(free, "GPU"))};
    }
    return {
        reason,
        fmt::format(
            "{}, and {} with other requests: {} in all, with {} free. Each kind of member fits "
            "by itself, but they do not all fit together: compare their node selectors.",
            needs(shapes_[0]), count_of(std::ssize(gang_.members) - shapes_[0].count(), "member"),
            count_of(wanted, "GPU"), count_of(free, "GPU"))};
  }

  NodeIndex& index_;
  const Cluster& cluster_;
  const Network& network_;
  const GangAsk& gang_;
  const std::vector<Shape> shapes_;
  std::vector<Capacity> capacities_;
};

}  // namespace

Refusal explain_placement(const Planner& planner, const GangAsk& gang) {
  NodeIndex& index = planner.nodes();
  const Ask& first = gang.members.front();
  if (gang.name.empty()) {
    return explain_refusal(index, *first.request, PodFilter(index.cluster(), first.profile),
                           first.rejected);
  }
  return GangExplainer(index, planner.network_for(gang), gang).explain();
}

}  // namespace weft
