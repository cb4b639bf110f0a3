// What weft changes on nodes: their marks against scale-down, and their MIG layouts.

#include <fmt/core.h>

#include <algorithm>

#include "placement/recut.h"
#include "placement/scheduler.h"
#include "placement/shapes.h"

namespace weft {
namespace {

// So that a burst of pods is seen whole before any card is cut for it.
constexpr Duration kRecutPatience = 2s;

}  // namespace

void Scheduler::review_marks(Time now) {
  std::set<std::string> wanted;
  const auto keep = [&](const Claim& claim) {
    if (cluster_[claim.node].exists) wanted.insert(cluster_[claim.node].spec.name);
  };
  for (const auto& [arrival, pod] : holding_) keep(*pod->claim);
  for (const auto& [turn, gang] : keeping_room_) {
    for (const Vacancy& vacancy : gang->vacancies) keep(vacancy.claim);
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
  Supposing accounts(books_.accounts());
  FairOrder order(books_.accounts(), waiting_);
  while (Gang* gang = order.next()) {
    const RollCall roll(*gang);
    const auto ask = objection_to(*gang, roll) ? std::nullopt : roll.ask_for_next();
    if (!ask || gang->preemption || now < gang->last_joined + kRecutPatience ||
        !admission_.is_within_limits(demand_of(*ask), gang->payer())) {
      continue;
    }
    const Reason reason = roll.available().front()->reason();
    // Whether its affinity to other pods can be met is not known.
    const bool needs_company =
        gang->name.empty() &&
        !std::ranges::all_of(roll.available().front()->membership().peer_rules, &PeerRule::repels);
    if ((reason != Reason::no_room && reason != Reason::never_fits) || needs_company) continue;
    accounts.with(
        charges.emplace_back(Charge{gang->payer(), demand_of(*ask), /*limits_only=*/true}));
    for (const Shape& shape : sort_into_shapes(*ask)) {
      wants.push_back({shape.request, shape.count()});
    }
  }
  return wants;
}

// Returns whether any node may still be waiting for its cut.
bool Scheduler::stop_awaiting_old_cuts(Time now) {
  std::erase_if(recuts_, [&](const auto& each) { return now >= each.second.at + kLongestCut; });
  bool is_any_closed = false;
  for (const Node& node : cluster_.nodes()) {
    if (!node.exists || !node.spec.awaits_cut) continue;
    if (now >= node.spec.recut_at + kLongestCut) update_node(node.spec);
    is_any_closed = is_any_closed || node.spec.awaits_cut;
  }
  return is_any_closed;
}

// Returns whether there is more to watch for.
bool Scheduler::review_cuts(Time now) {
  const bool is_any_closed = stop_awaiting_old_cuts(now);
  if (cluster_.settings().recut.empty() || waiting_.empty()) return is_any_closed;
  for (NodeRecut& recut : plan_recuts(cluster_, books_, list_wants(now), now)) {
    recuts_[recut.node] = recut;
    const NodeSpec spec = cluster_[cluster_.find_or_add(recut.node)].spec;
    effects_.emplace_back(Notice{
        .about = Notice::About::node,
        .name = spec.name,
        .uid = spec.uid,
        .warning = false,
        .reason = "Recutting",
        .text = fmt::format("Its GPUs are idle, and pods wait for the layout {}.", recut.layout)});
    update_node(spec);
    effects_.emplace_back(std::move(recut));
  }
  return true;
}

}  // namespace weft
