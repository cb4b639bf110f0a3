#include "placement/search/tight_fit.h"

#include <algorithm>
#include <limits>

namespace weft {

TightFit::TightFit(const Network& network, Problem problem)
    : network_(network),
      problem_(std::move(problem)),
      weights_(network.node_depth() + 1),
      allocations_(network.size()) {
  double weight = 1;
  for (std::size_t depth = network.node_depth() + 1; depth-- > 0;) {
    const auto all = network.under(Network::kRoot, depth);
    weights_[depth] = weight;
    weight *=
        1 + std::min(static_cast<double>(all.end - all.first), static_cast<double>(problem_.pods));
    if (depth < network[problem_.scope].depth) continue;

    const auto [first, end] = network.under(problem_.scope, depth);
    for (DomainId id = first; id < end; ++id) {
      if (depth == network.node_depth()) allocations_[id] = problem_.slots(id);
      allocations_[id] -= allocations_[id] % problem_.units[depth];
      if (id != problem_.scope) allocations_[network[id].parent] += allocations_[id];
    }
  }
}

double TightFit::own_cost(DomainId id) const {
  return (*problem_.occupied)[id] ? 0 : weights_[network_[id].depth];
}

double TightFit::cost(DomainId id) {
  double total = frontier(id).back().cost;
  for (; id != Network::kRoot; id = network_[id].parent) total += own_cost(network_[id].parent);
  return total;
}

const TightFit::Frontier& TightFit::frontier(DomainId id) {
  frontiers_.resize(network_.size());
  Frontier& steps = frontiers_[id];
  if (!steps.empty()) return steps;
  const std::size_t depth = network_[id].depth;
  const int most = std::min(allocations_[id], problem_.pods);
  const auto offer = [&](int pods, double cost) {
    pods = std::min(pods - pods % problem_.units[depth], most);
    if (pods <= (steps.empty() ? 0 : steps.back().pods)) return;
    if (!steps.empty() && steps.back().cost >= cost + own_cost(id)) steps.pop_back();
    steps.push_back({pods, cost + own_cost(id)});
  };

  if (depth == network_.node_depth()) {
    offer(most, 0);
  } else if (depth + 1 == network_.node_depth()) {
    Step sum{0, 0};
    for (const DomainId leaf : largest_nodes_first(id)) {
      offer(sum.pods += allocations_[leaf], sum.cost += own_cost(leaf));
    }
  } else {
    int pods = 0;
    for (const double cost : combine(children_with_room(id), most, nullptr)) {
      offer(pods, cost);
      pods += problem_.units[depth + 1];
    }
  }
  return steps;
}

// Smallest first.
std::vector<DomainId> TightFit::children_with_room(DomainId id) const {
  std::vector<DomainId> children;
  for (DomainId child = network_[id].children.first; child < network_[id].children.end; ++child) {
    if (allocations_[child] > 0) children.push_back(child);
  }
  std::ranges::sort(children, {},
                    [&](DomainId child) { return std::pair(allocations_[child], child); });
  return children;
}

std::vector<DomainId> TightFit::largest_nodes_first(DomainId id) const {
  std::vector<DomainId> leaves = children_with_room(id);
  const auto size = [&](DomainId leaf) { return std::pair(own_cost(leaf), -allocations_[leaf]); };
  std::ranges::sort(leaves, [&](DomainId a, DomainId b) {
    return size(a) != size(b) ? size(a) < size(b) : problem_.prefers(a, b);
  });
  return leaves;
}

// The least cost of at least n units in `children`, for each n up to `pods`. `taken` gets the units
// that each child holds in the best way that uses none after it.
std::vector<double> TightFit::combine(std::span<const DomainId> children, int pods,
                                      std::vector<std::vector<int>>* taken) {
  const int unit = problem_.units[network_[children.front()].depth];
  std::vector<double> least = {0};
  std::vector<double> before;
  for (const DomainId child : children) {
    before = least;
    least.resize(std::min(least.size() + static_cast<std::size_t>(allocations_[child] / unit),
                          static_cast<std::size_t>(pods / unit) + 1),
                 std::numeric_limits<double>::infinity());
    int* units_taken = taken != nullptr ? taken->emplace_back(least.size()).data() : nullptr;
    for (const auto [step_pods, step_cost] : frontier(child)) {
      const auto units = static_cast<std::size_t>(step_pods / unit);
      for (std::size_t n = 1, end = std::min(least.size(), before.size() + units); n < end; ++n) {
        const double cost = before[n - std::min(n, units)] + step_cost;
        if (cost >= least[n]) continue;
        least[n] = cost;
        if (units_taken != nullptr) units_taken[n] = static_cast<int>(std::min(n, units));
      }
    }
  }
  return least;
}

std::vector<TightFit::Share> TightFit::split(DomainId id) {
  std::vector<Share> shares;
  split_into(id, problem_.pods, shares);
  return shares;
}

void TightFit::split_into(DomainId id, int pods, std::vector<Share>& shares) {
  const std::size_t depth = network_[id].depth;
  if (depth == network_.node_depth()) {
    shares.push_back({id, pods});
    return;
  }
  auto parts = depth + 1 == network_.node_depth() ? split_among_nodes(id, pods)
                                                  : split_among_domains(id, pods);
  std::ranges::sort(parts, {}, &Share::leaf);
  for (const auto [child, share] : parts) split_into(child, share, shares);
}

// The largest nodes, and for the last few pods the node that they fill best.
std::vector<TightFit::Share> TightFit::split_among_nodes(DomainId id, int pods) const {
  const std::vector<DomainId> leaves = largest_nodes_first(id);
  std::vector<Share> shares;
  auto next = leaves.begin();
  for (; allocations_[*next] < pods; ++next) {
    shares.push_back({*next, allocations_[*next]});
    pods -= allocations_[*next];
  }
  DomainId last = *next;
  for (; next != leaves.end() && allocations_[*next] >= pods && own_cost(*next) == own_cost(last);
       ++next) {
    if (problem_.prefers(*next, last)) last = *next;
  }
  shares.push_back({last, pods});
  return shares;
}

std::vector<TightFit::Share> TightFit::split_among_domains(DomainId id, int pods) {
  const std::vector<DomainId> children = children_with_room(id);
  if (children.size() == 1) return {{children.front(), pods}};
  const int unit = problem_.units[network_[id].depth + 1];
  std::vector<std::vector<int>> taken;
  combine(children, pods, &taken);
  std::vector<Share> shares;
  for (std::size_t i = children.size(); pods > 0 && i-- > 0;) {
    const int share = unit * taken[i][static_cast<std::size_t>(pods / unit)];
    if (share > 0) shares.push_back({children[i], share});
    pods -= share;
  }
  return shares;
}

}  // namespace weft
