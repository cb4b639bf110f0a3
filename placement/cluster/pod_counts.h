// Counts the pods that a rule is about in each topology domain. The counts are cached, and a reader
// brings them up to date from the nodes that have changed. So an allocation costs the same however
// many rules there are, and a Trial needs no undo for them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/cluster/pod_index.h"

namespace weft {

class Cluster;

// What to count.
struct PodQuery {
  // The nodes that a spread constraint compares.
  struct SpreadNodes {
    std::vector<std::string> labels;  // A node must have all of these labels.
    NodeRules rules;
    bool honors_node_affinity = true;
    bool honors_taints = false;

    bool contains(const NodeSpec& node) const;
    auto operator<=>(const SpreadNodes&) const = default;
  };

  std::string topology_key;
  // If this is not empty, a pod counts once if it matches all of the selectors.
  std::vector<PodSelector> matching;
  // Otherwise a pod counts for each of these sorted terms that it states: once for required
  // anti-affinity, and by its weight for a preferred term.
  std::vector<AffinityTerm> stating;
  std::optional<SpreadNodes> spread;

  int weight_of(const PodProfile& pod, const PodIndex& index) const;
  auto operator<=>(const PodQuery&) const = default;
};

// Numbers the values of one node label.
struct TopologyDomains {
  static constexpr int kNone = -1;

  std::vector<int> by_node;
  int count = 0;
};

class PodCounts {
 public:
  // As in kube-scheduler, a rule must hold both with and without the pods that are only expected.
  struct Count {
    int present = 0;
    int with_reserved = 0;
  };

  PodCounts(PodQuery query, std::shared_ptr<const TopologyDomains> domains);

  // Call this before reading the counts.
  void update(const Cluster& cluster);

  const PodQuery& query() const { return query_; }
  // Returns TopologyDomains::kNone for a node without the label.
  int domain_of(NodeId node) const {
    const auto index = static_cast<std::size_t>(node);
    return index < nodes_.size() ? domains_->by_node[index] : TopologyDomains::kNone;
  }
  Count in(int domain) const { return tallies_[static_cast<std::size_t>(domain)].pods; }
  Count total() const { return total_; }
  // For a spread constraint: the count of the emptiest domain. It is 0 if there are fewer domains
  // than `min_domains`.
  Count minimum(int min_domains) const;

 private:
  // The sum over one node or one domain.
  struct Tally {
    int nodes = 0;  // The nodes that take part in the count.
    Count pods;
  };
  using Histogram = std::map<int, int>;  // The number of domains that have each count.

  void recount(const Cluster& cluster, std::size_t node);
  void enter_in_histograms(const Tally& domain, int change);

  const PodQuery query_;
  const std::shared_ptr<const TopologyDomains> domains_;
  std::uint64_t seen_ = 0;  // The cluster's stamp at the last update.
  std::vector<Tally> nodes_;
  std::vector<Tally> tallies_;  // By domain.
  Count total_;
  int domains_with_nodes_ = 0;
  Histogram present_;
  Histogram with_reserved_;
};

class PodCountsCache {
 public:
  // The result is valid until a node or a namespace changes.
  std::shared_ptr<PodCounts> find_or_add(const Cluster& cluster, PodQuery query);
  void clear();

 private:
  std::uint64_t topology_seen_ = 0;
  std::map<std::string, std::shared_ptr<const TopologyDomains>> domains_;  // By label.
  // Each key is the query inside its value. It compares only once it is converted.
  // NOLINTNEXTLINE(modernize-use-transparent-functors)
  std::map<std::reference_wrapper<const PodQuery>, std::shared_ptr<PodCounts>, std::less<PodQuery>>
      counts_;
};

}  // namespace weft
