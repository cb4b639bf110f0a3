// Kubernetes' rules about a pod's place among other pods: pod affinity, pod anti-affinity and
// topology spread constraints. placement/cluster/pod_filter.h evaluates them.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "placement/model/rules.h"

namespace weft {

// All of the requirements must match, so an empty selector matches everything.
using LabelSelector = std::vector<Requirement>;

// A selector that is absent matches nothing.
bool matches(const std::optional<LabelSelector>& selector, const Labels& labels);

// The pods that a rule is about.
struct PodSelector {
  // This includes what `matchLabelKeys` and `mismatchLabelKeys` add.
  std::optional<LabelSelector> labels;
  // A pod's namespace must be listed, or match `namespace_labels`. If a rule states neither, the
  // list holds the namespace of the rule's own pod.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_labels;

  auto operator<=>(const PodSelector&) const = default;
};

struct AffinityTerm {
  PodSelector pods;
  std::string topology_key;  // Nodes with the same value of this label form one domain.
  int weight = 0;            // For a preferred term. It is negative for anti-affinity.

  auto operator<=>(const AffinityTerm&) const = default;
};

struct SpreadConstraint {
  PodSelector pods;
  std::string topology_key;
  int max_skew = 1;
  int min_domains = 1;
  bool is_required = true;  // `whenUnsatisfiable` is DoNotSchedule.
  // Whether nodes that the pod's node affinity excludes, or whose taints it does not tolerate, are
  // left out of the count.
  bool honors_node_affinity = true;
  bool honors_taints = false;

  auto operator<=>(const SpreadConstraint&) const = default;
};

struct PodRules {
  std::vector<AffinityTerm> affinity;
  std::vector<AffinityTerm> anti_affinity;
  std::vector<AffinityTerm> preferred;
  std::vector<SpreadConstraint> spread;

  bool empty() const {
    return affinity.empty() && anti_affinity.empty() && preferred.empty() && spread.empty();
  }
  // Whether the arrival of another pod can open a node to this one.
  bool can_await_pods() const;

  auto operator<=>(const PodRules&) const = default;
};

}  // namespace weft
