// Spreads a number of like pods over the network in the fewest domains, level by level from the
// widest. It is exact: each domain knows the least cost of holding any number of pods, and a parent
// combines its children's by a knapsack. Among equals the smaller domains are used, which keeps the
// large ones whole.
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
    // By depth: a domain there takes only multiples of this, which keeps runs of ranks together.
    // Each divides the one above it, and `pods`.
    std::vector<int> units;
    // By domain: the gang is there already, so it costs nothing more. Borrowed.
    const std::vector<bool>* occupied = nullptr;
    // How many pods a node can take, and which of two that can take as many is better.
    std::function<int(DomainId leaf)> slots;
    std::function<bool(DomainId leaf, DomainId other)> prefers;
  };
  struct Share {
    DomainId leaf;
    int pods;
  };

  TightFit(const Network& network, Problem problem);

  // For domains within the scope.
  int room(DomainId id) const { return allocations_[id]; }

  // These need room for all the pods. The cost includes the way down from the root, and the shares
  // come in the network's order.
  double cost(DomainId id);
  std::vector<Share> split(DomainId id);

 private:
  // The most pods that a domain takes for a cost. A frontier rises in both.
  struct Step {
    int pods;
    double cost;
  };
  using Frontier = std::vector<Step>;

  double own_cost(DomainId id) const;
  const Frontier& frontier(DomainId id);
  std::vector<DomainId> children_with_room(DomainId id) const;
  std::vector<DomainId> largest_nodes_first(DomainId id) const;
  std::vector<double> combine(std::span<const DomainId> children, int pods,
                              std::vector<std::vector<int>>* taken);
  std::vector<Share> split_among_nodes(DomainId id, int pods) const;
  std::vector<Share> split_among_domains(DomainId id, int pods);
  void split_into(DomainId id, int pods, std::vector<Share>& shares);

  const Network& network_;
  Problem problem_;
  // One domain outweighs all of the next depth. Doubles hold such sums exactly for any real
  // network, and in an absurdly deep one lose the narrowest levels rather than overflow.
  std::vector<double> weights_;
  std::vector<int> allocations_;
  std::vector<Frontier> frontiers_;
};

}  // namespace weft
