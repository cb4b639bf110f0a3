// What weft changes on nodes: their marks against scale-down, and their MIG layouts.

#include <fmt/core.h>

#include <algorithm>

#include "placement/actions/mig_plan.h"
#include "placement/scheduler.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// So that a burst of pods is seen whole before any card is cut for it.
constexpr Duration kRecutPatience = 2s;

}  // namespace

void Scheduler::review_marks(Time now) {
  std::set<std::string> wanted;
  const auto keep = [&](const Allocation& allocation) {
    if (cluster_[allocation.node].exists) wanted.insert(cluster_[allocation.node].spec.name);
  };
  for (const auto& [arrival, pod] : holding_) keep(*pod->allocation);
  for (const auto& [sort_key, gang] : keeping_room_) {
    for (const Vacancy& vacancy : gang->vacancies) keep(vacancy.allocation);
  }
  for (const auto& [arrival, gang] : preempting_) {
    std::ranges::for_each(gang->preemption->room, keep);
  }
  if (reservation_) std::ranges::for_each(reservation_->room, keep);
  for (NodeMark& mark : marks_.review(std::move(wanted), now)) {
    effects_.emplace_back(std::move(mark));
  }
}

// Only for gangs that lack nothing but the right cards.
std::vector<Want> Scheduler::list_wants(Time now) {
  std::vector<Want> wants;
  std::deque<Charge> charges;
  Supposing accounts(accounting_.accounts());
  FairOrder order(accounting_.accounts(), waiting_);
  while (Gang* gang = order.next()) {
    const GangStatus status(*gang);
    const auto ask = objection_to(*gang, status) ? std::nullopt : status.ask_for_next();
    if (!ask || gang->preemption || now < gang->last_joined + kRecutPatience ||
        !admission_.is_within_limits(demand_of(*ask), gang->scope())) {
      continue;
    }
    const Reason reason = status.available().front()->reason();
    // Whether its affinity to other pods can be met is not known.
    const bool needs_company =
        gang->name.empty() &&
        !std::ranges::all_of(status.available().front()->membership().peer_rules,
                             &PeerRule::repels);
    if ((reason != Reason::no_room && reason != Reason::never_fits) || needs_company) continue;
    accounts.with(
        charges.emplace_back(Charge{gang->scope(), demand_of(*ask), /*limits_only=*/true}));
    for (const Shape& shape : sort_into_shapes(*ask)) {
      wants.push_back({shape.request, shape.count()});
    }
  }
  return wants;
}

// Returns whether any node may still be waiting for its cut.
bool Scheduler::stop_awaiting_old_cuts(Time now) {
  std::erase_if(recuts_,
                [&](const auto& each) { return now >= each.second.at + kReconfigureTimeout; });
  bool is_any_closed = false;
  for (const Node& node : cluster_.nodes()) {
    if (!node.exists || !node.spec.awaits_mig_layout) continue;
    if (now >= node.spec.reconfigured_at + kReconfigureTimeout) update_node(node.spec);
    is_any_closed = is_any_closed || node.spec.awaits_mig_layout;
  }
  return is_any_closed;
}

// Returns whether there is more to watch for.
bool Scheduler::review_cuts(Time now) {
  const bool is_any_closed = stop_awaiting_old_cuts(now);
  if (cluster_.settings().mig_pools.empty() || waiting_.empty()) return is_any_closed;
  for (MigReconfigure& mig_pools : plan_mig_layouts(cluster_, accounting_, list_wants(now), now)) {
    recuts_[mig_pools.node] = mig_pools;
    const NodeSpec spec = cluster_[cluster_.find_or_add(mig_pools.node)].spec;
    effects_.emplace_back(Event{
        .about = Event::About::node,
        .name = spec.name,
        .uid = spec.uid,
        .warning = false,
        .reason = "Recutting",
        .text =
            fmt::format("Its GPUs are idle, and pods wait for the layout {}.", mig_pools.layout)});
    update_node(spec);
    effects_.emplace_back(std::move(mig_pools));
  }
  return true;
}

}  // namespace weft
