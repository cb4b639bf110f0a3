#include "placement/search/victim_pool.h"

#include <algorithm>
#include <numeric>

#include "placement/cluster/node_devices.h"
#include "placement/search/statement.h"

namespace weft {

namespace {

constexpr Steps kStepsPerCandidate = 8;  // For listing, pricing and sorting it.

}  // namespace

VictimPool::VictimPool(Admission& admission, const VictimAsk& ask)
    : admission_(admission),
      network_(admission.planner().network_for(ask.gang)),
      ask_(ask),
      shapes_(sort_into_shapes(cluster(), ask.gang)),
      rules_(cluster(), ask.candidates, shapes_),
      demand_(demand_of(ask.gang)),
      marks_(admission.accounts(), ask),
      cheapest_first_(ask.candidates.size()),
      by_node_(cluster().nodes().size()) {
  // Members without GPUs may be placed outside the domain, and seldom lack capacity.
  if (shapes_[0].gpus() > 0) std::erase_if(shapes_, [](auto& each) { return each.gpus() == 0; });
  std::iota(cheapest_first_.begin(), cheapest_first_.end(), 0);
  std::ranges::sort(cheapest_first_, [this](Index a, Index b) { return is_cheaper(a, b); });
  cluster().count_steps(kStepsPerCandidate * std::ssize(ask.candidates));
  Statement at_best(cluster(), admission.accounts());
  for (const Index index : cheapest_first_) {
    if (shares_a_quota(index)) at_best.refund((*this)[index].charge);
    for (const Allocation* allocation : (*this)[index].allocations) {
      std::vector<Index>& here = by_node_[static_cast<std::size_t>(allocation->node)];
      if (here.empty() || here.back() != index) here.push_back(index);
    }
  }
  best_headroom_ = admission.accounts().headroom(ask.quota);
}

Price VictimPool::price_of(std::span<const Index> some) const {
  Price price;
  for (const Index index : some) price += (*this)[index].price;
  return price;
}

bool VictimPool::is_under(QueueId queue, Index index) const {
  const QueueId own = (*this)[index].charge.scope.queue;
  return own != kNoQueue && admission_.accounts().tree().contains(queue, own);
}

bool VictimPool::shares_a_quota(Index index) const {
  return is_under(admission_.accounts().tree()[ask_.quota.queue].path.back(), index);
}

int VictimPool::slots_on(NodeId id, const Shape& shape) const {
  cluster().count_steps(1);
  const Node& node = cluster()[id];
  const std::int64_t each = parts_on(node, *shape.request);
  std::int64_t most = shape.most_allowed_on(id, shape.count());
  if (each > 0) most = std::min(most, best_headroom_.gpus_left(node.models) / each);
  return most > 0 ? count_slots(node, *shape.request, static_cast<int>(most)) : 0;
}

}  // namespace weft
