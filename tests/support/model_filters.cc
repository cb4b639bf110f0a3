#include "tests/support/model_filters.h"

#include <algorithm>
#include <ranges>

namespace weft {
namespace {

bool is_selected(const PodSelector& selector, const PodSpec& pod) {
  return std::ranges::all_of(*selector.labels, [&](const Requirement& each) {
    const auto label = pod.membership.labels.find(each.key);
    return label != pod.membership.labels.end() &&
           std::ranges::count(each.values, label->second) > 0;
  });
}

bool is_wanted(const NodeSpec& node, const PodSpec& pod) {
  return std::ranges::includes(node.labels, pod.request.rules.selector);
}

}  // namespace

// The node has to pass both with and without the pods of no lower priority that are nominated for
// it.
bool ModelFilters::operator()(const PodSpec& pod, const std::string& name) const {
  const NodeSpec& node = api_.nodes().at(name);
  if (!node.taints.empty() || !is_wanted(node, pod) ||
      pod.membership.labels.contains(kMissingVolume)) {
    return false;
  }
  const bool looks_beyond_node = !pod.pod_rules->spread.empty();
  std::vector<Placed> others;
  std::vector<Placed> nominees;
  for (const auto& [uid, other] : api_.pods()) {
    if (other.finished || &other == &pod) continue;
    const std::string* on = other.node.empty() ? kube_scheduler_.assumed_node(uid) : &other.node;
    if (on == nullptr) {
      const bool counts = other.priority >= pod.priority && other.nominated_node == name;
      if (counts) nominees.push_back({&other, &node});
    } else if (*on == name) {
      others.push_back({&other, &node});
    } else if (looks_beyond_node && api_.nodes().contains(*on)) {
      others.push_back({&other, &api_.nodes().at(*on)});
    }
  }
  if (!keeps_spread(pod, node, others)) return false;
  others.insert(others.end(), nominees.begin(), nominees.end());
  return has_capacity(pod, node, others) && keeps_apart(pod, node, others) &&
         keeps_spread(pod, node, others);
}

bool ModelFilters::has_capacity(const PodSpec& pod, const NodeSpec& node,
                                std::span<const Placed> others) {
  std::int64_t used = pod.request.resources.gpus;
  if (used == 0) return true;
  for (const Placed& other : others) {
    used += other.node == &node ? other.pod->request.resources.gpus : 0;
  }
  return used <= node.allocatable.gpus;
}

// By host only. The rule binds both ways, and terminating pods count.
bool ModelFilters::keeps_apart(const PodSpec& pod, const NodeSpec& node,
                               std::span<const Placed> others) {
  const auto repels = [](const PodSpec& owner, const PodSpec& other) {
    return std::ranges::any_of(owner.pod_rules->anti_affinity, [&](const AffinityTerm& term) {
      return is_selected(term.pods, other);
    });
  };
  return std::ranges::none_of(others, [&](const Placed& other) {
    return other.node == &node && (repels(pod, *other.pod) || repels(*other.pod, pod));
  });
}

// With the default policies: cordoned nodes count, and those that the pod does not select do not.
bool ModelFilters::keeps_spread(const PodSpec& pod, const NodeSpec& node,
                                std::span<const Placed> others) const {
  return std::ranges::all_of(pod.pod_rules->spread, [&](const SpreadConstraint& constraint) {
    const auto domain_of = [&](const NodeSpec& each) {
      return each.labels.at(constraint.topology_key);
    };
    std::map<std::string, int> counts;
    for (const auto& [name, each] : api_.nodes()) {
      if (is_wanted(each, pod)) counts[domain_of(each)] = 0;
    }
    for (const auto& [other, its_node] : others) {
      if (other->terminating || !is_wanted(*its_node, pod)) continue;
      counts[domain_of(*its_node)] += is_selected(constraint.pods, *other) ? 1 : 0;
    }
    const int with_pod = counts[domain_of(node)] + (is_selected(constraint.pods, pod) ? 1 : 0);
    return with_pod - std::ranges::min(std::views::values(counts)) <= constraint.max_skew;
  });
}

}  // namespace weft
