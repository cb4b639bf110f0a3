#include "placement/actions/mig.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/duration.h"
#include "base/text.h"
#include "placement/cluster/mig_labels.h"
#include "placement/queue/fair_order.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// A gang must have waited this long, so that a burst of pods is seen whole before a node changes.
constexpr Duration kLeastWait = 2s;

// Whether the pod waits only for the right kind of GPU, as far as weft can tell.
bool lacks_only_gpus(const Pod& pod) {
  // The planning of MIG layouts does not know which nodes a lone pod's affinity allows.
  const bool has_affinity = pod.gang->name.empty() && !pod.spec.pod_rules->affinity.empty();
  return (pod.reason() == Reason::no_room || pod.reason() == Reason::never_fits) && !has_affinity;
}

Event describe_request(const NodeSpec& node, const MigReconfigure& reconfigure) {
  Event event{.about = Event::About::node, .name = node.name, .uid = node.uid};
  event.warning = reconfigure.change.is_undone();
  if (event.warning) {
    event.reason = "RecutFailed";
    event.text = fmt::format(
        "The MIG manager failed to apply the layout {}, and its log says why. weft restores {}, "
        "and does not try the failed layout again for {}.",
        printable(node.mig_change->to), printable(reconfigure.layout),
        format_duration(kLayoutFailureLasts));
  } else {
    event.reason = "Recutting";
    event.text = fmt::format(
        "This node's GPUs are idle, and are being reconfigured to the MIG layout {} for pods that "
        "wait.",
        reconfigure.layout);
  }
  return event;
}

}  // namespace

Time Mig::tick(Time now) {
  if (!state_.settings().mig_pools.empty()) {
    for (MigReconfigure& each : plan_mig_restores(state_.cluster(), state_.accounting(), now)) {
      request(std::move(each));
    }
  }
  const bool awaits_some = expire_requests(now);
  if (state_.settings().mig_pools.empty() || queue_.waiting().empty()) {
    return awaits_some ? now + kActionPeriod : kNever;
  }
  // Planning looks at every waiting gang, so the more of them wait, the less often it is done.
  if (now < plans_again_at_) return plans_again_at_;
  plans_again_at_ = now + Duration(std::ssize(queue_.waiting()));
  for (MigReconfigure& each : plan(now)) request(std::move(each));
  return now + kActionPeriod;
}

// Booked GPUs must stay whole, and no pod could start on a node that is in maintenance.
std::vector<MigReconfigure> Mig::plan(Time now) {
  const std::vector<Want> wants = list_wants(now);
  WindowSet closed;
  for (const auto& [position, each] : reservations_.windows().by_position()) {
    if (each.window.is_booking() ? each.keeps_gpus_idle() : each.window.is_open_at(now)) {
      closed.insert(position);
    }
  }
  const Statement view = reservations_.view_outside(closed, now);
  return plan_mig_layouts(state_.cluster(), state_.accounting(), wants, now);
}

NodeSpec Mig::with_requested_layout(NodeSpec node) const {
  const auto requested = requested_.find(node.name);
  if (requested != requested_.end() && node.reconfigured_at < requested->second.at) {
    node.labels[std::string(kMigConfigLabel)] = requested->second.layout;
    node.reconfigured_at = requested->second.at;
    node.mig_change = requested->second.change;
  }
  node.awaits_mig_layout = state_.accounting().now() < node.reconfigured_at + kReconfigureTimeout;
  return node;
}

bool Mig::expire_requests(Time now) {
  std::erase_if(requested_,
                [&](const auto& each) { return now >= each.second.at + kReconfigureTimeout; });
  bool awaits_some = false;
  for (const Node& node : state_.cluster().nodes()) {
    if (!node.exists || !node.spec.awaits_mig_layout) continue;
    if (now >= node.spec.reconfigured_at + kReconfigureTimeout) {
      state_.upsert_node(with_requested_layout(node.spec));
    }
    awaits_some = awaits_some || node.spec.awaits_mig_layout;
  }
  return awaits_some;
}

// The requests of the waiting gangs, in the queue's order and as far as their limits allow.
std::vector<Want> Mig::list_wants(Time now) {
  std::vector<Want> wants;
  std::deque<Charge> charges;
  Statement statement = state_.open_statement();
  FairOrder order(state_.accounting().accounts(), queue_.waiting());
  while (const Gang* gang = order.next()) {
    const GangStatus status(*gang, reservations_);
    const auto ask =
        status.find_obstacle(admission_.planner()) ? std::nullopt : status.ask_for_next();
    if (!ask || status.has_reservation(Reservation::Kind::preemption) ||
        now < gang->last_joined + kLeastWait ||
        !admission_.is_within_limits(demand_of(*ask), gang->scope()) ||
        !lacks_only_gpus(*status.available().front())) {
      continue;
    }
    statement.charge(
        charges.emplace_back(Charge{gang->scope(), demand_of(*ask), /*limits_only=*/true}));
    for (const Shape& shape : sort_into_shapes(state_.cluster(), *ask)) {
      wants.push_back({shape.request, shape.count()});
    }
  }
  return wants;
}

void Mig::request(MigReconfigure reconfigure) {
  requested_[reconfigure.node] = reconfigure;
  NodeSpec node = state_.cluster()[*state_.cluster().find(reconfigure.node)].spec;
  outbox_.add(describe_request(node, reconfigure));
  state_.upsert_node(with_requested_layout(std::move(node)));
  outbox_.add(std::move(reconfigure));
}

}  // namespace weft
