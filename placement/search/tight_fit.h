// Distributes identical pods over the fewest network domains, minimizing level by level from the
// widest. The result is optimal: each domain computes the least cost of holding any number of pods,
// and a parent combines its children's costs as a knapsack problem. Ties go to the domains that
// leave the least capacity over, which keeps the large ones free.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "topology/network.h"

namespace weft {

class TightFit {
 public:
  struct Problem {
    DomainId scope = Network::kRoot;
    int pods = 0;
    // Indexed by depth: a domain at that depth takes only multiples of this many pods, which keeps
    // consecutive ranks together. Each unit divides the one above it, and also `pods`.
    std::vector<int> units;
    // Indexed by domain: whether the gang already uses the domain, which makes it free of cost. Not
    // owned.
    const std::vector<bool>* occupied = nullptr;
    // How many pods fit on a node, and which of two nodes that fit equally many is better.
    std::function<int(DomainId leaf)> slots;
    std::function<bool(DomainId leaf, DomainId other)> prefers;
  };
  struct Share {
    DomainId leaf;
    int pods;
  };

  TightFit(const Network& network, Problem problem);

  // How many pods fit in a domain within the scope.
  int capacity(DomainId id) const { return capacity_[id]; }

  // Both require that all the pods fit in the domain. The cost includes the domain's ancestors, and
  // the shares are in network order.
  double cost(DomainId id);
  std::vector<Share> split(DomainId id);

 private:
  // The most pods that a domain can hold for a given cost. Along a frontier, both values increase.
  struct Step {
    int pods;
    double cost;
  };
  using Frontier = std::vector<Step>;

  double own_cost(DomainId id) const;
  double tie_break_for(DomainId child) const;
  const Frontier& frontier(DomainId id);
  std::vector<DomainId> children_with_capacity(DomainId id) const;
  std::vector<DomainId> largest_nodes_first(DomainId id) const;
  std::vector<double> combine(std::span<const DomainId> children, int pods,
                              std::vector<std::vector<int>>* taken);
  std::vector<Share> split_among_nodes(DomainId id, int pods) const;
  std::vector<Share> split_among_domains(DomainId id, int pods);
  void split_into(DomainId id, int pods, std::vector<Share>& shares);

  const Network& network_;
  Problem problem_;
  // The cost of one domain at each depth, which exceeds that of all domains used at the next depth.
  // Doubles hold such sums exactly for any real network. In an extremely deep one they lose the
  // narrowest levels rather than overflow.
  std::vector<double> weights_;
  std::vector<int> capacity_;
  std::vector<Frontier> frontiers_;
};

}  // namespace weft
