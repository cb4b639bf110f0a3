#include "placement/search/domain_cost.h"

#include <algorithm>

namespace weft {
namespace {

// These weigh lengths of time against the fraction of a domain's nodes that is empty.
constexpr double kOutlastingPrice = 3;
constexpr double kBeingOutlastedPrice = 1;
// A domain counts half as much as the next narrower one, but the narrowest as much as a node.
constexpr double kWiderDomainWeight = 0.5;

// Maps a time from now to between 0 and 1, so that an hour matters less the further off it is. Work
// that is past its expected end is taken to run for as long again as it is late.
double length_until(Time end, Time now) {
  constexpr Duration kHalfway = 8h;
  if (end == Time()) return 0;
  if (end == kNever) return 1;
  const Duration left = std::chrono::abs(end - now);
  return static_cast<double>(left.count()) / static_cast<double>((left + kHalfway).count());
}

}  // namespace

void DomainCost::prepare(const Network& network, const ExpectedRun& run) {
  network_ = &network;
  if (uses_.empty() || seen_ < cluster_.last_topology_change()) {
    rebuild();
  } else {
    cluster_.for_each_changed(seen_, [this](NodeId id) {
      if (const auto leaf = network_->leaf_of(static_cast<std::size_t>(id))) update(*leaf);
    });
  }
  seen_ = cluster_.stamp();
  now_ = run.from;
  length_ = length_until(run.until, now_);
  costs_.assign(network.under(Network::kRoot, network.node_depth()).first, -1);
}

void DomainCost::rebuild() {
  uses_.assign(network_->size(), {});
  most_nodes_.assign(network_->node_depth() + 1, 1);
  for (DomainId id = network_->size(); id-- > 1;) {
    uses_[id] = measure(id);
    int& most = most_nodes_[(*network_)[id].depth];
    most = std::max(most, uses_[id].nodes);
  }
}

void DomainCost::update(DomainId id) {
  for (; id != Network::kRoot; id = (*network_)[id].parent) {
    const Use use = measure(id);
    if (std::exchange(uses_[id], use) == use) return;
  }
}

DomainCost::Use DomainCost::measure(DomainId id) const {
  const Network::Domain& domain = (*network_)[id];
  if (domain.depth == network_->node_depth()) {
    const Node& node = cluster_[static_cast<NodeId>(domain.host)];
    if (node.topology.gpus.empty()) return {};
    const bool is_empty =
        node.takes_pods() && node.usable_cards() > 0 && node.parts_of(node.usage.resources()) == 0;
    return {1, is_empty ? 1 : 0, node.expected_until};
  }
  Use sum;
  for (DomainId child = domain.children.first; child < domain.children.end; ++child) {
    const Use& use = uses_[child];
    sum = {sum.nodes + use.nodes, sum.empty_nodes + use.empty_nodes,
           std::max(sum.expected_until, use.expected_until)};
  }
  return sum;
}

// A small domain is less of a loss to large gangs, so each cost is scaled by the domain's size.
double DomainCost::own_cost(DomainId id) const {
  const Use& use = uses_[id];
  const double outlasting = length_ - length_until(use.expected_until, now_);
  const double price = outlasting > 0 ? kOutlastingPrice : -kBeingOutlastedPrice;
  return (price * outlasting * use.nodes + use.empty_nodes) / most_nodes_[(*network_)[id].depth];
}

double DomainCost::of(DomainId id) {
  if (id == Network::kRoot) return 0;
  const DomainId parent = (*network_)[id].parent;
  if (id >= costs_.size()) return own_cost(id) + of(parent);
  if (costs_[id] < 0) costs_[id] = own_cost(id) + kWiderDomainWeight * of(parent);
  return costs_[id];
}

}  // namespace weft
