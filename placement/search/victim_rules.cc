#include "placement/search/victim_rules.h"

#include <algorithm>

namespace weft {
namespace {

// A work limit: the most pods on other nodes that are evicted to open one node.
constexpr std::size_t kMaxDistantBlockers = 64;

bool is_counted(const Allocation& allocation, const PodCounts& counts, const PodIndex& index) {
  return allocation.pod && counts.domain_of(allocation.node) != TopologyDomains::kNone &&
         counts.query().weight_of(*allocation.pod, index) > 0;
}

}  // namespace

VictimRules::VictimRules(const Cluster& cluster, std::span<const Candidate> candidates,
                         std::span<const Shape> shapes)
    : cluster_(cluster), candidates_(candidates) {
  for (const Shape& shape : shapes) {
    rules_.insert(rules_.end(), shape.filter.rules().begin(), shape.filter.rules().end());
  }
  if (rules_.empty()) return;
  for (const Candidate& candidate : candidates) {
    is_counted_.push_back(std::ranges::any_of(
        candidate.allocations, [this](const Allocation* each) { return count(*each); }));
  }
}

bool VictimRules::count(const Allocation& allocation) const {
  return std::ranges::any_of(rules_, [&](const PodFilter::Rule& rule) {
    return is_counted(allocation, *rule.counts, cluster_.pods());
  });
}

bool VictimRules::is_needed(Index index) const {
  const auto empties_a_domain = [&](const PodFilter::Rule& rule) {
    if (rule.kind != PodFilter::Rule::Kind::affinity || rule.is_deferred) return false;
    PodCounts& counts = *rule.counts;
    counts.update(cluster_);
    std::map<int, int> leaving;
    return std::ranges::any_of(candidates_[index].allocations, [&](const Allocation* each) {
      const int domain = counts.domain_of(each->node);
      return !each->is_reserved && is_counted(*each, counts, cluster_.pods()) &&
             ++leaving[domain] >= counts.in(domain).present;
    });
  };
  return count(index) && std::ranges::any_of(rules_, empties_a_domain);
}

bool VictimRules::shares_a_domain(Index index, const Shape& shape, NodeId node) const {
  return std::ranges::any_of(shape.filter.rules(), [&](const PodFilter::Rule& rule) {
    return rule.has_label(node) &&
           std::ranges::any_of(candidates_[index].allocations, [&](const Allocation* each) {
             return rule.counts->domain_of(each->node) == rule.counts->domain_of(node);
           });
  });
}

std::vector<VictimRules::Index> VictimRules::list_distant_blockers(const Shape& shape,
                                                                   NodeId node) {
  std::vector<Index> blockers;
  for (const PodFilter::Rule& rule : shape.filter.rules()) {
    if (rule.kind == PodFilter::Rule::Kind::affinity || shape.filter.holds(rule, node)) continue;
    const ByDomain& counted = group_by_domain(rule.counts);
    const auto here = counted.find(rule.counts->domain_of(node));
    if (here == counted.end()) continue;
    for (const Index index : here->second) {
      if (blockers.size() == kMaxDistantBlockers) return blockers;
      const bool is_distant =
          std::ranges::count(candidates_[index].allocations, node, &Allocation::node) == 0;
      if (is_distant && std::ranges::count(blockers, index) == 0) blockers.push_back(index);
    }
  }
  return blockers;
}

const VictimRules::ByDomain& VictimRules::group_by_domain(
    const std::shared_ptr<PodCounts>& counts) {
  const auto [entry, is_new] = counted_by_.try_emplace(counts);
  if (!is_new) return entry->second;
  for (Index index = 0; index < candidates_.size(); ++index) {
    for (const Allocation* each : candidates_[index].allocations) {
      if (!is_counted(*each, *counts, cluster_.pods())) continue;
      std::vector<Index>& here = entry->second[counts->domain_of(each->node)];
      if (here.empty() || here.back() != index) here.push_back(index);
    }
  }
  for (auto& [domain, here] : entry->second) {
    std::ranges::stable_sort(here, {}, [this](Index index) { return candidates_[index].price; });
  }
  return entry->second;
}

}  // namespace weft
