// A gang's placement while it is being built. It ranks domains, puts the members of a shape on the
// nodes of one, and takes all that back if the domain turns out not to hold the gang.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "placement/search/domain_cost.h"
#include "placement/search/domain_tree.h"
#include "placement/search/fit.h"
#include "placement/search/rails.h"
#include "placement/search/shapes.h"
#include "placement/search/tiers.h"
#include "placement/search/tight_fit.h"

namespace weft {

class GangTrial {
 public:
  using Units = std::vector<int>;  // See TightFit::Problem.
  using Fill = std::function<bool(DomainId)>;

  // Some shapes that must share one domain.
  struct Enclosure {
    const std::vector<Shape>& shapes;  // The largest come first.
    const Units& units;
    DomainId scope = Network::kRoot;
    std::size_t depth = 0;
    std::optional<DomainId> pin;
    bool is_in_order = false;  // The members will be placed one at a time.
  };

  // `main` is the request of the gang's largest members. The arguments must outlive the trial.
  GangTrial(Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
            const GangAsk& gang, const Request& main);

  // Keeps the largest members on the nodes of that tier.
  void set_tier(Tier tier) { tier_ = std::move(tier); }
  std::vector<Allocation>& allocations() { return allocations_; }

  bool has_domain_for(const Shape& shape, std::size_t depth, const Units& units) const;
  // Finds one domain within the scope, at the depth or narrower, in which `fill` succeeds.
  bool enclose(const Enclosure& enclosure, const Fill& fill);

  // After a failure of these, the caller's `fill` must fail too.
  bool fill_shape(const Shape& shape, DomainId scope, const Units& units);
  bool fill_shapes(std::vector<Shape> shapes, DomainId scope, const Units& units);
  // Places the members one at a time, each within the scope of its shape.
  bool place_in_order(std::span<const std::size_t> members, const std::vector<Shape>& shapes,
                      const std::function<DomainId(const Shape&)>& scope_of);

 private:
  // The state that a failed attempt must restore, besides its allocations in the cluster.
  struct Progress {
    std::vector<bool> occupied;
    Rails rails;
    std::map<NodeId, std::int64_t> parts_taken;  // Tracked only if the gang has an allowance.
    std::size_t settled = 0;                     // How many entries of `settled_` count.
  };
  // The scores of the nodes of one domain for one shape, in the cluster's current state.
  struct ShapeScores {
    std::shared_ptr<std::vector<Cost>> costs;  // The cost of one member, indexed by leaf.
    TightFit fit;
  };

  void up_from(NodeId node, const auto& visit) const;
  void count_other_replicas();
  NodeId node_of(DomainId leaf) const { return static_cast<NodeId>(network_[leaf].host); }
  bool is_main(const Shape& shape) const { return *shape.request == main_; }
  int most_members(NodeId node, const Shape& shape) const;
  ShapeScores score_shape(const Shape& shape, DomainId scope, Units units) const;
  PodFilter filter_for(const Shape& shape) const;
  void keep_one_node_of_each_domain(const Shape& shape, std::vector<int>& slots, DomainId first,
                                    const auto& prefers) const;
  std::vector<DomainId> large_enough(const TightFit& fit, const Shape& shape, DomainId scope,
                                     std::size_t depth) const;
  std::int64_t free_gpus_in(DomainId id) const;
  void rank(std::vector<DomainId>& domains, ShapeScores& scores, DomainId scope);
  bool try_domain(DomainId id, const Fill& fill);
  void settle(std::size_t member, const Fit& fit, Trial& trial);

  Cluster& cluster_;
  const FragmentationCost& fragmentation_;
  const Network& network_;
  const GangAsk& gang_;
  const Request& main_;
  std::vector<int> replicas_in_;  // The number of the service's other replicas in each domain.

  DomainCost domain_cost_{cluster_};
  Tier tier_;
  std::vector<Allocation> allocations_;
  std::vector<std::size_t> settled_;  // The members that have an allocation, in that order.
  Progress progress_;
};

}  // namespace weft
