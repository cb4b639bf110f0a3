// Filters and scores nodes for one pod by pod affinity, pod anti-affinity and topology spread, as
// kube-scheduler's InterPodAffinity and PodTopologySpread plugins do.
//
// A filter follows the cluster's allocations as they change. It must be made again after a node or
// a namespace has changed, or to see a term that no pod on a node stated when it was made.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "placement/cluster/cluster.h"

namespace weft {

// The rules that a search leaves for later, because they count pods that it has yet to place. A
// node must still have the labels that those rules name.
struct DeferredRules {
  bool affinity = false;
  bool spread = false;
  bool preferences = false;
};

class PodFilter {
 public:
  // One required rule.
  struct Rule {
    enum class Kind : std::uint8_t { affinity, anti_affinity, others_anti_affinity, spread };

    Kind kind = Kind::affinity;
    std::shared_ptr<PodCounts> counts;
    bool selects_own_pod = false;
    bool is_deferred = false;
    int max_skew = 0;
    int min_domains = 0;

    bool has_label(NodeId node) const { return counts->domain_of(node) != TopologyDomains::kNone; }
    // Whether no two pods like this one can share a domain.
    bool keeps_apart() const { return kind == Kind::anti_affinity && selects_own_pod; }
  };

  // One count that the filter reads. Only a change in `overall` affects nodes of other domains.
  struct Input {
    std::shared_ptr<PodCounts> counts;
    std::pair<int, int> overall;

    bool operator==(const Input&) const = default;
  };

  // A filter that admits every node.
  PodFilter() = default;
  // `pod` may be null, for a pod that has not been created yet.
  PodFilter(const Cluster& cluster, const SharedProfile& pod, DeferredRules deferred = {});

  const std::vector<Rule>& rules() const { return rules_; }
  bool has_preferences() const { return !preferences_.empty(); }

  std::vector<Input> list_inputs() const;

  bool holds(const Rule& rule, NodeId node) const;
  // Returns null if the pod may use the node.
  const Rule* find_broken_rule(NodeId node) const;
  bool admits(NodeId node) const { return rules_.empty() || find_broken_rule(node) == nullptr; }
  bool meets_affinity(NodeId node) const;
  // How far the node is from the preferred terms and the soft spread constraints. Lower is better.
  std::int64_t penalty(NodeId node) const;

  // Whether the pod's place on the node, where it is allocated, could rest on pods elsewhere.
  bool relies_on_others(NodeId node) const;

 private:
  struct Preference {
    std::shared_ptr<PodCounts> counts;
    int penalty_per_pod = 0;
  };

  void add_own_terms(const PodProfile& pod, DeferredRules deferred);
  void add_spread(const PodProfile& pod, DeferredRules deferred);
  void add_others_terms(const PodProfile& pod, DeferredRules deferred);
  bool is_first_of_its_kind(int PodCounts::Count::* view) const;

  const Cluster* cluster_ = nullptr;
  std::vector<Rule> rules_;
  std::vector<Preference> preferences_;
};

}  // namespace weft
