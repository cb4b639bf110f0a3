#include "placement/search/tight_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace weft {

TightFit::TightFit(const Network& network, Problem problem)
    : network_(network),
      problem_(std::move(problem)),
      weights_(network.node_depth() + 1),
      capacity_(network.size()) {
  double weight = 1;
  for (std::size_t depth = network.node_depth() + 1; depth-- > 0;) {
    const auto all = network.under(Network::kRoot, depth);
    weights_[depth] = weight;
    weight *=
        1 + std::min(static_cast<double>(all.end - all.first), static_cast<double>(problem_.pods));
    if (depth < network[problem_.scope].depth) continue;

    const auto [first, end] = network.under(problem_.scope, depth);
    for (DomainId id = first; id < end; ++id) {
      if (depth == network.node_depth()) capacity_[id] = problem_.slots(id);
      capacity_[id] -= capacity_[id] % problem_.units[depth];
      if (id != problem_.scope) capacity_[network[id].parent] += capacity_[id];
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
  const int most = std::min(capacity_[id], problem_.pods);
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
      offer(sum.pods += capacity_[leaf], sum.cost += own_cost(leaf));
    }
  } else {
    int pods = 0;
    for (const double cost : combine(children_with_capacity(id), most, nullptr)) {
      offer(pods, cost);
      pods += problem_.units[depth + 1];
    }
  }
  return steps;
}

// Returns the children with the least capacity first.
std::vector<DomainId> TightFit::children_with_capacity(DomainId id) const {
  std::vector<DomainId> children;
  for (DomainId child = network_[id].children.first; child < network_[id].children.end; ++child) {
    if (capacity_[child] > 0) children.push_back(child);
  }
  std::ranges::sort(children, {},
                    [&](DomainId child) { return std::pair(capacity_[child], child); });
  return children;
}

std::vector<DomainId> TightFit::largest_nodes_first(DomainId id) const {
  std::vector<DomainId> leaves = children_with_capacity(id);
  const auto size = [&](DomainId leaf) { return std::pair(own_cost(leaf), -capacity_[leaf]); };
  std::ranges::sort(leaves, [&](DomainId a, DomainId b) {
    return size(a) != size(b) ? size(a) < size(b) : problem_.prefers(a, b);
  });
  return leaves;
}

// Costs are whole numbers, and these add up to less than 1 over the children of one domain. The sum
// is least for the least capacity. The exponent makes a large and a small domain cheaper than two
// of middle size, which uses up the remainders that few gangs could use.
double TightFit::tie_break_for(DomainId child) const {
  constexpr double kExponent = 0.95;
  const DomainId parent = network_[child].parent;
  const int siblings = capacity_[parent] + problem_.units[network_[parent].depth];
  return (*problem_.occupied)[child] ? 0 : std::pow(capacity_[child], kExponent) / (siblings + 1);
}

// Returns the least cost of placing at least n units in `children`, for each n up to `pods` pods.
// For each child and each n, `taken` receives the units that the child holds in the best solution
// that uses no later child.
std::vector<double> TightFit::combine(std::span<const DomainId> children, int pods,
                                      std::vector<std::vector<int>>* taken) {
  const int unit = problem_.units[network_[children.front()].depth];
  std::vector<double> least = {0};
  std::vector<double> before;
  for (const DomainId child : children) {
    const double tie_break = taken != nullptr ? tie_break_for(child) : 0;
    before = least;
    least.resize(std::min(least.size() + static_cast<std::size_t>(capacity_[child] / unit),
                          static_cast<std::size_t>(pods / unit) + 1),
                 std::numeric_limits<double>::infinity());
    int* units_taken = taken != nullptr ? taken->emplace_back(least.size()).data() : nullptr;
    for (const auto [step_pods, step_cost] : frontier(child)) {
      const auto units = static_cast<std::size_t>(step_pods / unit);
      for (std::size_t n = 1, end = std::min(least.size(), before.size() + units); n < end; ++n) {
        const double cost = before[n - std::min(n, units)] + step_cost + tie_break;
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

// Fills the largest nodes first, and puts the remaining pods on the node that they fit best.
std::vector<TightFit::Share> TightFit::split_among_nodes(DomainId id, int pods) const {
  const std::vector<DomainId> leaves = largest_nodes_first(id);
  std::vector<Share> shares;
  auto next = leaves.begin();
  for (; capacity_[*next] < pods; ++next) {
    shares.push_back({*next, capacity_[*next]});
    pods -= capacity_[*next];
  }
  DomainId last = *next;
  for (; next != leaves.end() && capacity_[*next] >= pods && own_cost(*next) == own_cost(last);
       ++next) {
    if (problem_.prefers(*next, last)) last = *next;
  }
  shares.push_back({last, pods});
  return shares;
}

std::vector<TightFit::Share> TightFit::split_among_domains(DomainId id, int pods) {
  const std::vector<DomainId> children = children_with_capacity(id);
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
