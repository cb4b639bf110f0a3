#include "placement/cluster/pod_filter.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace weft {
namespace {

using RuleKind = PodFilter::Rule::Kind;
using PodCount = PodCounts::Count;

constexpr std::array kViews = {&PodCount::present, &PodCount::with_reserved};

// A soft spread constraint weighs as much as a preferred anti-affinity of the greatest weight, and
// a node without its label ranks after every node that has it.
constexpr int kSoftSpreadWeight = 100;
constexpr std::int64_t kMissingLabelPenalty = std::int64_t{1} << 40;

// One query for each topology key, which counts the pods whose terms select `pod`.
std::vector<PodQuery> list_queries(const PodIndex::TermCounts& terms, const PodProfile& pod,
                                   const PodIndex& index) {
  std::vector<PodQuery> queries;
  for (const AffinityTerm& term : terms | std::views::keys) {
    if (!index.selects(term.pods, pod)) continue;
    auto query = std::ranges::find(queries, term.topology_key, &PodQuery::topology_key);
    if (query == queries.end()) query = queries.insert(query, {term.topology_key});
    query->stating.push_back(term);
  }
  return queries;
}

}  // namespace

PodFilter::PodFilter(const Cluster& cluster, const SharedProfile& pod, DeferredRules deferred)
    : cluster_(&cluster) {
  if (!pod) return;
  add_own_terms(*pod, deferred);
  add_spread(*pod, deferred);
  add_others_terms(*pod, deferred);
}

void PodFilter::add_own_terms(const PodProfile& pod, DeferredRules deferred) {
  const PodIndex& index = cluster_->pods();
  std::vector<PodSelector> all_terms;
  all_terms.reserve(pod.rules.affinity.size());
  for (const AffinityTerm& term : pod.rules.affinity) all_terms.push_back(term.pods);
  for (const AffinityTerm& term : pod.rules.affinity) {
    rules_.push_back({.kind = RuleKind::affinity,
                      .counts = cluster_->count_pods({term.topology_key, all_terms}),
                      .selects_own_pod = index.attracts(pod, pod),
                      .is_deferred = deferred.affinity});
  }
  for (const AffinityTerm& term : pod.rules.anti_affinity) {
    rules_.push_back({.kind = RuleKind::anti_affinity,
                      .counts = cluster_->count_pods({term.topology_key, {term.pods}}),
                      .selects_own_pod = index.selects(term.pods, pod)});
  }
  if (deferred.preferences) return;
  for (const AffinityTerm& term : pod.rules.preferred) {
    preferences_.push_back({cluster_->count_pods({term.topology_key, {term.pods}}), -term.weight});
  }
}

void PodFilter::add_spread(const PodProfile& pod, DeferredRules deferred) {
  for (const SpreadConstraint& constraint : pod.rules.spread) {
    PodQuery::SpreadNodes nodes{.rules = pod.nodes,
                                .honors_node_affinity = constraint.honors_node_affinity,
                                .honors_taints = constraint.honors_taints};
    for (const SpreadConstraint& each : pod.rules.spread) {
      if (each.is_required == constraint.is_required) nodes.labels.push_back(each.topology_key);
    }
    auto counts = cluster_->count_pods({.topology_key = constraint.topology_key,
                                        .matching = {constraint.pods},
                                        .spread = std::move(nodes)});
    if (constraint.is_required) {
      rules_.push_back({.kind = RuleKind::spread,
                        .counts = std::move(counts),
                        .selects_own_pod = cluster_->pods().selects(constraint.pods, pod),
                        .is_deferred = deferred.spread,
                        .max_skew = constraint.max_skew,
                        .min_domains = constraint.min_domains});
    } else if (!deferred.preferences) {
      preferences_.push_back({std::move(counts), kSoftSpreadWeight});
    }
  }
}

void PodFilter::add_others_terms(const PodProfile& pod, DeferredRules deferred) {
  const PodIndex& index = cluster_->pods();
  for (PodQuery& query : list_queries(index.anti_affinity(), pod, index)) {
    rules_.push_back({RuleKind::others_anti_affinity, cluster_->count_pods(std::move(query))});
  }
  if (deferred.preferences) return;
  for (PodQuery& query : list_queries(index.preferred(), pod, index)) {
    preferences_.push_back({cluster_->count_pods(std::move(query)), -1});
  }
}

std::vector<PodFilter::Input> PodFilter::list_inputs() const {
  std::vector<Input> inputs;
  inputs.reserve(rules_.size() + preferences_.size());
  for (const Rule& rule : rules_) {
    rule.counts->update(*cluster_);
    PodCount overall;
    if (rule.kind == RuleKind::spread) overall = rule.counts->minimum(rule.min_domains);
    if (rule.kind == RuleKind::affinity) {
      const PodCount total = rule.counts->total();
      overall = {std::min(total.present, 1), std::min(total.with_reserved, 1)};
    }
    inputs.push_back({rule.counts, {overall.present, overall.with_reserved}});
  }
  for (const Preference& preference : preferences_) inputs.push_back({preference.counts});
  return inputs;
}

const PodFilter::Rule* PodFilter::find_broken_rule(NodeId node) const {
  const auto broken =
      std::ranges::find_if(rules_, [&](const Rule& rule) { return !holds(rule, node); });
  return broken == rules_.end() ? nullptr : &*broken;
}

bool PodFilter::meets_affinity(NodeId node) const {
  return std::ranges::all_of(rules_, [&](const Rule& rule) {
    return rule.kind != RuleKind::affinity || holds(rule, node);
  });
}

bool PodFilter::holds(const Rule& rule, NodeId node) const {
  const bool is_anti_affinity = rule.kind != RuleKind::affinity && rule.kind != RuleKind::spread;
  if (!rule.has_label(node)) return is_anti_affinity;
  if (rule.is_deferred) return true;
  rule.counts->update(*cluster_);
  const PodCount here = rule.counts->in(rule.counts->domain_of(node));
  if (is_anti_affinity) return here.with_reserved == 0;
  if (rule.kind == RuleKind::affinity) {
    return std::ranges::all_of(kViews, [&](auto view) {
      return here.*view > 0 || (rule.selects_own_pod && is_first_of_its_kind(view));
    });
  }
  const PodCount least = rule.counts->minimum(rule.min_domains);
  return std::ranges::all_of(kViews, [&](auto view) {
    return here.*view + (rule.selects_own_pod ? 1 : 0) - least.*view <= rule.max_skew;
  });
}

// Pods that require each other could never start, so the first of them may go anywhere.
bool PodFilter::is_first_of_its_kind(int PodCounts::Count::* view) const {
  return std::ranges::none_of(rules_, [&](const Rule& rule) {
    if (rule.kind != RuleKind::affinity) return false;
    rule.counts->update(*cluster_);
    return rule.counts->total().*view > 0;
  });
}

std::int64_t PodFilter::penalty(NodeId node) const {
  std::int64_t sum = 0;
  for (const auto& [counts, penalty_per_pod] : preferences_) {
    if (const int domain = counts->domain_of(node); domain != TopologyDomains::kNone) {
      counts->update(*cluster_);
      sum += std::int64_t{penalty_per_pod} * counts->in(domain).with_reserved;
    } else if (counts->query().spread) {
      sum += kMissingLabelPenalty;
    }
  }
  return sum;
}

bool PodFilter::relies_on_others(NodeId node) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    if (rule.kind == RuleKind::affinity) return !rule.selects_own_pod;
    if (rule.kind != RuleKind::spread || !rule.has_label(node)) return false;
    rule.counts->update(*cluster_);
    return rule.counts->in(rule.counts->domain_of(node)).present > rule.max_skew;
  });
}

}  // namespace weft
