// The facts about nodes, what they mean for the pods on them, and recutting.

#include <fmt/core.h>

#include "placement/holdings.h"
#include "placement/recut.h"
#include "placement/scheduler.h"
#include "placement/shapes.h"

namespace weft {
namespace {

// So that a burst of pods is seen whole before any card is cut for it.
constexpr Duration kRecutPatience = 2s;

}  // namespace

void Scheduler::upsert_node(NodeSpec spec) {
  // The mark is nothing to the planner, so writing one sets off no round.
  marks_.observe(spec);
  if (marks_.is_unsettled()) chores_due_at_ = std::min(chores_due_at_, books_.now() + 1ms);
  spec.mark = ScaleDownMark::none;
  update_node(std::move(spec));
}

void Scheduler::set_claimable(const std::string& node, Claimable devices) {
  claimable_[node] = std::move(devices);
  if (claimable_[node] == Claimable()) claimable_.erase(node);
  if (const auto id = cluster_.find(node); id && cluster_[*id].exists) {
    update_node(cluster_[*id].spec);
  }
}

void Scheduler::update_node(NodeSpec spec) {
  const auto claimable = claimable_.find(spec.name);
  spec.claimable = claimable == claimable_.end() ? Claimable() : claimable->second;
  // A cut that weft asked for holds from that moment, whatever the watch still shows.
  if (const auto asked = recuts_.find(spec.name);
      asked != recuts_.end() && spec.recut_at < asked->second.at) {
    spec.labels[std::string(kMigConfigLabel)] = asked->second.layout;
    spec.recut_at = asked->second.at;
  }
  spec.awaits_cut = books_.now() < spec.recut_at + kLongestCut;

  const Stamp before = cluster_.stamp();
  const NodeId id = cluster_.upsert_node(std::move(spec));
  if (cluster_.stamp() == before) return;
  disturb(id);
  review_tenants(id);
  report_topology(cluster_[id]);
}

void Scheduler::remove_node(const std::string& name, const std::string& uid) {
  reported_problems_.erase(uid);
  const auto id = cluster_.find(name);
  if (!id || cluster_[*id].spec.uid != uid) return;  // A newer node has the name.
  cluster_.remove_node(*id);
  marks_.forget(name);
  recuts_.erase(name);
  disturb(*id);
}

void Scheduler::disturb(NodeId node) {
  disturbed_.insert(node);
  capacity_changed_ = true;
}

// What a pod's devices come to depends on its node.
void Scheduler::review_tenants(NodeId id) {
  const std::span<Pod* const> tenants = books_.tenants(id);
  for (Pod* pod : std::vector(tenants.begin(), tenants.end())) {
    if (!pod->spec.node.empty()) replace_claim(*pod, claim_of(pod->spec, id, cluster_[id]));
    books_.enter(*pod);
    report_failed_cards(*pod);
  }
}

void Scheduler::replace_claim(Pod& pod, const Claim& claim) {
  if (pod.claim == claim) return;
  cluster_.claim(claim);
  if (pod.claim) cluster_.release(*pod.claim);
  disturbed_.insert(claim.node);
  set_claim(pod, claim);
}

void Scheduler::report_failed_cards(Pod& pod) {
  const Node& node = cluster_[pod.claim->node];
  if (!started() || pod.stage != Stage::bound) return;
  for (const GpuIndex card : holding_of(*pod.claim).cards - pod.failures_reported) {
    if (card >= node.topology.gpus.size() || node.topology.gpus[card].healthy != false) continue;
    const std::string& fault = node.topology.gpus[card].fault;
    pod.failures_reported.add(card);
    notify(pod, "GpuFailed",
           fmt::format("Its GPU {} on {} has failed{}. It is given to no other pod; weft does not "
                       "evict this one.",
                       card, node.spec.name, fault.empty() ? "" : ": " + fault));
  }
}

void Scheduler::report_topology(const Node& node) {
  if (!started() || !node.in_pool) return;
  if (node.topology_problem.empty()) {
    reported_problems_.erase(node.spec.uid);
  } else if (std::exchange(reported_problems_[node.spec.uid], node.topology_problem) !=
             node.topology_problem) {
    effects_.emplace_back(Notice{.about = Notice::About::node,
                                 .name = node.spec.name,
                                 .uid = node.spec.uid,
                                 .reason = "InvalidTopology",
                                 .text = node.topology_problem});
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
        charges.emplace_back(Charge{gang->payer(), demand_of(*ask), /*is_reserved=*/true}));
    for (const Shape& shape : sort_into_shapes(*ask)) {
      wants.push_back({shape.request, shape.count()});
    }
  }
  return wants;
}

// Returns whether there is more to watch for.
bool Scheduler::review_cuts(Time now) {
  std::erase_if(recuts_, [&](const auto& each) { return now >= each.second.at + kLongestCut; });
  bool is_any_closed = false;
  for (const Node& node : cluster_.nodes()) {
    if (!node.spec.awaits_cut) continue;
    is_any_closed = true;
    if (now >= node.spec.recut_at + kLongestCut) update_node(node.spec);
  }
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
