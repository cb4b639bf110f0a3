#include "tests/faults/fleet.h"

#include <fmt/core.h>

#include <utility>

#include "tests/support/audited.h"

namespace weft {

void Fleet::add(const audit::Node& node) {
  const std::string name = "n" + std::to_string(++nodes_made_);
  log_.note(
      fmt::format("{} joins pool {} of {} in rack {}", name, node.pool, node.model, node.rack));
  update(name, node);
}

void Fleet::update(const std::string& name, const audit::Node& node) {
  NodeSpec spec = to_spec(name, node);
  if (world_.nodes().contains(name)) {
    spec.mark = world_.nodes().at(name).mark;
    spec.karpenter_mark = world_.nodes().at(name).karpenter_mark;
    spec.utilization = world_.nodes().at(name).utilization;
  }
  world_.add(spec);
  audit_.auditor().see_node(name, node);
}

void Fleet::toggle_cordon() {
  const auto& [name, spec] = pick_from(random_, world_.nodes());
  audit::Node node = show(spec);
  node.is_cordoned = !node.is_cordoned;
  log_.note(name + (node.is_cordoned ? " is cordoned" : " is uncordoned"));
  update(name, node);
}

std::optional<std::string> Fleet::pick_member() {
  std::vector<std::string> members;
  for (const auto& [uid, pod] : world_.pods()) {
    const bool runs = world_.nodes().contains(pod.node) && !pod.terminating && !pod.finished;
    if (runs && !pod.membership.gang.empty()) members.push_back(uid);
  }
  return members.empty() ? std::nullopt : std::optional(pick_from(random_, members));
}

void Fleet::fail_gpu_of_member() {
  const std::optional<std::string> uid = pick_member();
  if (!uid) return;
  const audit::Pod member = show(world_.pod(*uid));
  audit::Node node = show(world_.nodes().at(member.node));
  if (!node.failed_cards.empty()) return;
  node.failed_cards = {member.cards.front()};
  log_.note(fmt::format("GPU {} of {} fails", member.cards.front(), member.node));
  update(member.node, node);
}

void Fleet::drain_member() {
  const std::optional<std::string> member = pick_member();
  if (!member) return;
  const std::string& uid = *member;
  const std::string its_node = world_.pod(uid).node;
  const std::string rack = show(world_.nodes().at(its_node)).rack;
  const bool closes_rack = !one_in(random_, 3);
  log_.note(fmt::format("{} is drained from {}, and {} is cordoned", uid, its_node,
                        closes_rack ? "only its rack" : "only that node"));
  for (const auto& [name, spec] : world_.nodes()) {
    audit::Node node = show(spec);
    const bool is_closed = closes_rack ? node.rack == rack : name == its_node;
    if (std::exchange(node.is_cordoned, is_closed) != is_closed) update(name, node);
  }
  audit_.auditor().see_deletion(uid);
  world_.terminate(uid);
}

void Fleet::toggle_failed_gpu() {
  const auto& [name, spec] = pick_from(random_, world_.nodes());
  audit::Node node = show(spec);
  if (node.failed_cards.empty()) {
    node.failed_cards = {pick(random_, 0, node.cards - 1)};
    log_.note(fmt::format("GPU {} of {} fails", *node.failed_cards.begin(), name));
  } else {
    node.failed_cards.clear();
    log_.note("the GPU of " + name + " recovers");
  }
  update(name, node);
}

void Fleet::toggle_foreign_pod() {
  const std::string& name = pick_from(random_, world_.nodes()).first;
  const auto present = std::ranges::find_if(world_.pods(), [&](const auto& each) {
    return !each.second.ours && each.second.node == name;
  });
  if (present != world_.pods().end()) {
    world_.terminate(std::string(present->first));
    return;
  }
  if (count_unclaimed(name) <= 0) return;
  const std::string uid = "f" + std::to_string(++pods_made_);
  world_.add(to_spec(audit::Pod{.uid = uid, .node = name}, /*in_gang=*/false));
}

// The other scheduler does not race weft for a GPU, since only a kubelet could settle that.
int Fleet::count_unclaimed(const std::string& name) const {
  std::int64_t unclaimed = world_.nodes().at(name).allocatable.gpus;
  for (const auto& [uid, pod] : world_.pods()) {
    const auto binding = bindings_.find(uid);
    const std::string* assumed = world_.kube_scheduler().assumed_node(uid);
    const bool may_come = pod.nominated_node == name || (assumed != nullptr && *assumed == name) ||
                          (binding != bindings_.end() && binding->second == name);
    const bool is_here = pod.node.empty() ? may_come : pod.node == name && !pod.finished;
    if (is_here) unclaimed -= std::max<std::int64_t>(pod.request.resources.gpus, 1);
  }
  return static_cast<int>(unclaimed);
}

void Fleet::lose_node() {
  const auto [name, spec] = pick_from(random_, world_.nodes());
  log_.note(name + " vanishes");
  const audit::Node node = show(spec);
  lost_.push_back({node.cards, node.model, node.pool, node.rack});
  world_.remove_node(name);
  audit_.auditor().see_node_gone(name);
}

void Fleet::replace_lost_nodes() {
  std::vector<std::string> orphans;
  for (const auto& [uid, pod] : world_.pods()) {
    if (!pod.node.empty() && !world_.nodes().contains(pod.node)) orphans.push_back(uid);
  }
  for (const std::string& uid : orphans) {
    audit_.auditor().see_deletion(uid);
    world_.remove(uid);
  }
  for (const audit::Node& node : std::exchange(lost_, {})) add(node);
}

void Fleet::repair() {
  for (const auto& [name, spec] : world_.nodes()) {
    const audit::Node node = show(spec);
    if (!node.is_cordoned && node.failed_cards.empty()) continue;
    update(name, {node.cards, node.model, node.pool, node.rack});
  }
  std::vector<std::string> in_the_way;
  for (const auto& [uid, pod] : world_.pods()) {
    if (!pod.ours || pod.terminating) in_the_way.push_back(uid);
  }
  for (const std::string& uid : in_the_way) world_.remove(uid);
}

}  // namespace weft
