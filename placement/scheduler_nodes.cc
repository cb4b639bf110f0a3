// The facts about nodes, and what they mean for the pods on them.

#include <fmt/core.h>

#include "placement/actions/mig_plan.h"
#include "placement/cluster/holdings.h"
#include "placement/cluster/mig_labels.h"
#include "placement/scheduler.h"

namespace weft {

void Scheduler::upsert_node(NodeSpec spec) {
  // The mark is nothing to the planner, so writing one sets off no round.
  marks_.observe(spec);
  if (marks_.is_unsettled()) chores_due_at_ = std::min(chores_due_at_, accounting_.now() + 1ms);
  spec.mark = ScaleDownMark::none;
  update_node(std::move(spec));
}

void Scheduler::set_dra_devices(const std::string& node, DraDevices devices) {
  claimable_[node] = std::move(devices);
  if (claimable_[node] == DraDevices()) claimable_.erase(node);
  if (const auto id = cluster_.find(node); id && cluster_[*id].exists) {
    update_node(cluster_[*id].spec);
  }
}

void Scheduler::update_node(NodeSpec spec) {
  const auto dra_devices = claimable_.find(spec.name);
  spec.dra_devices = dra_devices == claimable_.end() ? DraDevices() : dra_devices->second;
  // A cut that weft asked for holds from that moment, whatever the watch still shows.
  if (const auto asked = recuts_.find(spec.name);
      asked != recuts_.end() && spec.reconfigured_at < asked->second.at) {
    spec.labels[std::string(kMigConfigLabel)] = asked->second.layout;
    spec.reconfigured_at = asked->second.at;
  }
  spec.awaits_mig_layout = accounting_.now() < spec.reconfigured_at + kReconfigureTimeout;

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
  const std::span<Pod* const> pods_on_node = accounting_.pods_on_node(id);
  for (Pod* pod : std::vector(pods_on_node.begin(), pods_on_node.end())) {
    if (!pod->spec.node.empty()) replace_claim(*pod, allocation_of(pod->spec, id, cluster_[id]));
    accounting_.enter(*pod);
    report_failed_cards(*pod);
  }
}

void Scheduler::replace_claim(Pod& pod, const Allocation& allocation) {
  if (pod.allocation == allocation) return;
  cluster_.allocate(allocation);
  if (pod.allocation) cluster_.release(*pod.allocation);
  disturbed_.insert(allocation.node);
  set_claim(pod, allocation);
}

void Scheduler::report_failed_cards(Pod& pod) {
  const Node& node = cluster_[pod.allocation->node];
  if (!started() || pod.phase != Phase::bound) return;
  for (const GpuIndex card : holding_of(*pod.allocation).cards - pod.failures_reported) {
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
    effects_.emplace_back(Event{.about = Event::About::node,
                                .name = node.spec.name,
                                .uid = node.spec.uid,
                                .reason = "InvalidTopology",
                                .text = node.topology_problem});
  }
}

}  // namespace weft
