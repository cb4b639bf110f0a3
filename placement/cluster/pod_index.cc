#include "placement/cluster/pod_index.h"

#include <algorithm>
#include <ranges>

namespace weft {
namespace {

// The API server gives every namespace this label, so it is known even if the namespace is not.
constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";

void adjust(PodIndex::TermCounts& counts, std::span<const AffinityTerm> terms, int change) {
  for (const AffinityTerm& term : terms) {
    const auto entry = counts.try_emplace(term, 0).first;
    entry->second += change;
    if (entry->second == 0) counts.erase(entry);
  }
}

}  // namespace

void PodIndex::add(const Allocation& allocation) {
  if (!allocation.pod) return;
  const auto node = static_cast<std::size_t>(allocation.node);
  by_node_.resize(std::max(by_node_.size(), node + 1));
  by_node_[node].push_back({allocation.pod, allocation.is_reserved});
  count_terms(allocation.pod->rules, 1);
}

void PodIndex::remove(const Allocation& allocation) {
  if (!allocation.pod) return;
  std::vector<Entry>& entries = by_node_.at(static_cast<std::size_t>(allocation.node));
  const auto entry = std::ranges::find_if(entries, [&](const Entry& each) {
    return each.pod == allocation.pod && each.is_reserved == allocation.is_reserved;
  });
  if (entry == entries.end()) return;
  entries.erase(entry);
  count_terms(allocation.pod->rules, -1);
}

void PodIndex::count_terms(const PodRules& rules, int change) {
  adjust(anti_affinity_, rules.anti_affinity, change);
  adjust(preferred_, rules.preferred, change);
}

std::span<const PodIndex::Entry> PodIndex::on(NodeId node) const {
  const auto index = static_cast<std::size_t>(node);
  return index < by_node_.size() ? by_node_[index] : std::span<const Entry>();
}

bool PodIndex::repels(const PodProfile& pod) const {
  return std::ranges::any_of(anti_affinity_ | std::views::keys,
                             [&](const AffinityTerm& term) { return selects(term.pods, pod); });
}

bool PodIndex::set_namespace(const std::string& name, Labels labels) {
  if (labels.empty()) return namespaces_.erase(name) > 0;
  Labels& known = namespaces_[name];
  if (known == labels) return false;
  known = std::move(labels);
  return true;
}

bool PodIndex::selects(const PodSelector& selector, const PodProfile& pod) const {
  const auto matches_namespace_labels = [&] {
    const auto known = namespaces_.find(pod.ns);
    if (known != namespaces_.end()) return matches(selector.namespace_labels, known->second);
    return matches(selector.namespace_labels, {{std::string(kNamespaceNameLabel), pod.ns}});
  };
  const bool is_in_namespace = std::ranges::count(selector.namespaces, pod.ns) > 0 ||
                               (selector.namespace_labels && matches_namespace_labels());
  return is_in_namespace && matches(selector.labels, pod.labels);
}

bool PodIndex::attracts(const PodProfile& other, const PodProfile& pod) const {
  return !pod.rules.affinity.empty() &&
         std::ranges::all_of(pod.rules.affinity,
                             [&](const AffinityTerm& term) { return selects(term.pods, other); });
}

bool PodIndex::can_help(const PodProfile& other, const PodProfile& pod) const {
  return attracts(other, pod) ||
         std::ranges::any_of(pod.rules.spread, [&](const SpreadConstraint& constraint) {
           return constraint.is_required && selects(constraint.pods, other);
         });
}

}  // namespace weft
