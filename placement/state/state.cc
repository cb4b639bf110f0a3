#include "placement/state/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "placement/cluster/holdings.h"

namespace weft {
namespace {

std::string gang_key(const PodSpec& spec) {
  return spec.membership.gang.empty() ? spec.ref.uid : spec.ref.ns + '/' + spec.membership.gang;
}

template <class Map>
auto* find_in(Map& map, const std::string& key) {
  const auto entry = map.find(key);
  return entry == map.end() ? nullptr : &entry->second;
}

}  // namespace

void State::configure(Settings settings) {
  cluster_.configure(std::move(settings));
  accounting_.reopen();
  for (auto& [key, gang] : gangs_) assign_queue(gang);
  for (const Node& node : cluster_.nodes()) {
    changed_nodes_.insert(cluster_.id_of(node));
    refresh_pods_on(cluster_.id_of(node));
  }
  capacity_changed_ = true;
}

std::optional<NodeId> State::upsert_node(NodeSpec spec) {
  const Stamp before = cluster_.stamp();
  const NodeId id = cluster_.upsert_node(std::move(spec));
  if (cluster_.stamp() == before) return std::nullopt;
  changed_nodes_.insert(id);
  capacity_changed_ = true;
  refresh_pods_on(id);
  return id;
}

bool State::remove_node(const std::string& name, const std::string& uid) {
  const auto id = cluster_.find(name);
  if (!id || cluster_[*id].spec.uid != uid) return false;
  cluster_.remove_node(*id);
  const std::span<Pod* const> pods = accounting_.pods_on_node(*id);
  for (Pod* pod : std::vector(pods.begin(), pods.end())) accounting_.update(*pod);
  if (!accounting_.pods_on_node(*id).empty()) cluster_.note_gain();  // Their quota is free.
  changed_nodes_.insert(*id);
  capacity_changed_ = true;
  return true;
}

bool State::measure_capacity() {
  if (!std::exchange(capacity_changed_, false)) return false;
  guarantee_warning_ = accounting_.measure_capacity();
  return true;
}

// What a pod's devices and charge come to depends on its node.
void State::refresh_pods_on(NodeId id) {
  accounting_.revise(id);
  const std::span<Pod* const> pods = accounting_.pods_on_node(id);
  for (Pod* pod : std::vector(pods.begin(), pods.end())) {
    if (!pod->spec.node.empty()) {
      Allocation allocation = bound_allocation(*pod, pod->spec, id);
      move_in_cluster(pod->allocation, allocation);
      pod->allocation = std::move(allocation);
    }
    accounting_.update(*pod);
  }
}

Pod* State::find_pod(const std::string& uid) { return find_in(pods_, uid); }
const Pod* State::find_pod(const std::string& uid) const { return find_in(pods_, uid); }

Pod& State::add_pod(const std::string& uid, Time now) {
  Pod& pod = pods_[uid];
  pod.arrival = ++arrivals_;
  pod.seen_at = pod.ungated_at = now;
  return pod;
}

void State::erase_pod(const Pod& pod) {
  rule_waiters_.remove(pod);
  pods_.erase(std::string(pod.uid()));
}

bool State::update_profile(Pod& pod, const PodSpec& spec) {
  if (pod.profile && is_profile_of(*pod.profile, spec)) return false;
  const SharedProfile before = std::exchange(pod.profile, profiles_.share(make_profile(spec)));
  rule_waiters_.update(pod);
  if (pod.allocation) {
    cluster_.replace_pod(*pod.allocation, pod.profile);
    rule_waiters_.note_change(*before, *pod.profile);
  }
  return !spec.pod_rules->empty() || !cluster_.pods().anti_affinity().empty();
}

void State::set_namespace(const std::string& name, Labels labels) {
  if (cluster_.set_namespace(name, std::move(labels))) rule_waiters_.note_namespace_change();
}

bool State::update_repulsion(Gang& gang) const {
  const PodIndex& index = cluster_.pods();
  const bool is_repelled =
      !index.anti_affinity().empty() && std::ranges::any_of(gang.members, [&](const Pod* pod) {
        return pod->waits() && index.repels(*pod->profile);
      });
  return std::exchange(gang.is_repelled, is_repelled) != is_repelled;
}

void State::publish_rule_changes() {
  if (rule_waiters_.take_change()) cluster_.note_gain();
}

void State::add_ended(const PodSpec& spec) {
  ended_[spec.ref.uid] = {spec.ref, spec.node, spec.membership.gang, spec.membership.owners,
                          spec.succeeded};
}

void State::allocate(Pod& pod, Allocation allocation) {
  allocation.pod = pod.profile;
  cluster_.allocate(allocation);
  adopt(pod, std::move(allocation));
}

void State::adopt(Pod& pod, Allocation allocation) {
  record(pod, std::move(allocation));
  rule_waiters_.note_arrival(*pod.profile);
}

void State::release(Pod& pod) {
  if (pod.allocation) cluster_.release(surrender(pod));
}

void State::reallocate(Pod& pod, Allocation allocation) {
  move_in_cluster(pod.allocation, allocation);
  record(pod, std::move(allocation));
}

Allocation State::surrender(Pod& pod) {
  Allocation allocation = std::move(pod.allocation).value();
  record(pod, std::nullopt);
  return allocation;
}

void State::update_bound(Pod& pod, PodSpec spec) {
  const NodeId node = cluster_.find_or_add(spec.node);
  const Allocation allocation = bound_allocation(pod, spec, node);
  const std::optional<Allocation> before = pod.allocation;
  record(pod, std::nullopt);  // The pod is indexed under its old spec.
  pod.spec = std::move(spec);
  record(pod, allocation);
  move_in_cluster(before, allocation);
}

void State::replace_allocation(std::optional<Allocation>& current, std::optional<Allocation> next) {
  if (current == next) return;
  if (next) {
    cluster_.allocate(*next);
    changed_nodes_.insert(next->node);
  }
  if (current) cluster_.release(*current);
  current = std::move(next);
}

Allocation State::bound_allocation(const Pod& pod, const PodSpec& spec, NodeId node) const {
  Allocation allocation = allocation_of(spec, node, cluster_[node]);
  allocation.pod = pod.profile;
  return allocation;
}

void State::move_in_cluster(const std::optional<Allocation>& from, const Allocation& to) {
  if (from == to) return;
  cluster_.allocate(to);
  if (from) cluster_.release(*from);
  changed_nodes_.insert(to.node);
  rule_waiters_.note_arrival(*to.pod);
}

void State::record(Pod& pod, std::optional<Allocation> allocation) {
  if (std::exchange(pod.is_counted_as_replica, false)) count_replica(pod, -1);
  if (pod.allocation) revisions_.remove(pod);
  pod.allocation = std::move(allocation);
  if (pod.allocation) revisions_.add(pod);
  pod.is_counted_as_replica =
      pod.allocation && !pod.membership().service.empty() && !pod.spec.terminating;
  if (pod.is_counted_as_replica) count_replica(pod, 1);
  accounting_.update(pod);
  rule_waiters_.update(pod);
}

void State::count_replica(const Pod& pod, int change) {
  const std::string& service = pod.membership().service;
  Replicas& replicas = replicas_.try_emplace(service, Replicas{service}).first->second;
  replicas.count += change;
  std::map<NodeId, int>& by_node = replicas.by_node;
  const NodeId node = pod.allocation->node;
  by_node[node] += change;
  if (by_node[node] == 0) by_node.erase(node);
  if (by_node.empty()) replicas_.erase(service);
}

const Replicas* State::replicas_of(const Pod& pod) const {
  return find_in(replicas_, pod.membership().service);
}

Gang* State::find_gang(const std::string& key) { return find_in(gangs_, key); }

Gang* State::join_gang(Pod& pod, Time now) {
  const std::string key = gang_key(pod.spec);
  if (pod.gang != nullptr && pod.gang->key == key) {
    if (!pod.spec.terminating && !pod.spec.finished) {
      pod.gang->controller = pod.membership().controller;
    }
    return nullptr;
  }
  Gang* left = leave_gang(pod);
  const auto [entry, is_new] = gangs_.try_emplace(key);
  Gang& gang = entry->second;
  if (is_new) {
    gang.key = key;
    gang.name = pod.membership().gang;
    gang.lowest_priority = pod.spec.priority;
    gang.sort_key = {.minus_priority = -std::int64_t{pod.spec.priority},
                     .created = pod.spec.created,
                     .arrival = ++arrivals_};
  }
  // The first member to be seen may be one of an earlier run of the job, which has no controller.
  const bool is_alive = !pod.spec.terminating && !pod.spec.finished;
  if (is_new || pod.spec.node.empty() || (is_alive && gang.controller.empty())) {
    gang.controller = pod.membership().controller;
  }
  gang.members.push_back(&pod);
  gang.last_joined = now;
  ++gang.generation;
  pod.gang = &gang;
  if (is_new) assign_queue(gang);
  return left;
}

Gang* State::leave_gang(Pod& pod) {
  if (pod.gang == nullptr) return nullptr;
  std::erase(pod.gang->members, &pod);
  ++pod.gang->generation;
  return std::exchange(pod.gang, nullptr);
}

Gang& State::add_empty_gang(const std::string& key, std::string queue, std::string controller) {
  Gang& gang = gangs_[key] = {.sort_key = {.arrival = ++arrivals_},
                              .key = key,
                              .name = key.substr(key.find('/') + 1),
                              .controller = std::move(controller),
                              .queue_name = std::move(queue)};
  assign_queue(gang);
  return gang;
}

void State::erase_gang(const Gang& gang) {
  partly_bound_.erase(gang.sort_key.arrival);
  gangs_.erase(std::string(gang.key));
}

// A member that names no queue follows those that do, and a new member follows those that run.
void State::assign_queue(Gang& gang) const {
  const QueueTree& tree = accounting_.tree();
  gang.queue_problem.clear();
  if (gang.members.empty()) {
    gang.queue = tree.find(gang.queue_name).value_or(tree.default_queue());
    return;
  }
  const Pod* deciding = std::ranges::max(gang.members, {}, [&](const Pod* pod) {
    const QueueRequest& wish = pod->membership().queue;
    const bool names_one = !wish.name.empty() && (!wish.is_foreign || tree.find(wish.name));
    const bool is_pending = pod->waits() || pod->holds();
    return std::tuple(pod->runs() && tree.find(pod->spec.terms.queue), is_pending, names_one);
  });
  const auto recorded = deciding->runs() ? tree.find(deciding->spec.terms.queue) : std::nullopt;
  try {
    gang.queue =
        recorded ? *recorded : tree.resolve(deciding->spec.ref.ns, deciding->membership().queue);
  } catch (const BadInput& error) {
    gang.queue = tree.default_queue();
    gang.queue_problem = fmt::format("weft.scheduler/queue: {}", error.what());
    if (!gang.queue_problem.ends_with('?')) gang.queue_problem += '.';
  }
  gang.queue_name = tree[gang.queue].spec.name;
  gang.non_preemptible = std::ranges::any_of(gang.members, [](const Pod* pod) {
    return !pod->spec.terms.preemptible && pod->phase != Phase::succeeded;
  });
  gang.is_scavenger =
      std::ranges::all_of(gang.members, [](const Pod* pod) { return pod->spec.terms.scavenger; });
}

void State::update_terms(Gang& gang) {
  assign_queue(gang);
  std::optional<std::int32_t> lowest;
  for (const Pod* pod : gang.members) {
    if (pod->phase == Phase::succeeded || pod->spec.terminating) continue;
    lowest = std::min(lowest.value_or(pod->spec.priority), pod->spec.priority);
  }
  gang.lowest_priority = lowest.value_or(gang.lowest_priority);
  for (Pod* pod : gang.members) {
    if (pod->allocation && pod->entry.priority != pod->priority()) accounting_.update(*pod);
  }
  gang.is_in_rolling_update = !gang.members.empty() && revisions_.has_others(gang.revision());
}

void State::add_partial_bind(Gang& gang, const std::string& start_id) {
  gang.partial_binds.insert(start_id);
  partly_bound_[gang.sort_key.arrival] = &gang;
}

void State::clear_partial_binds(Gang& gang) {
  gang.partial_binds.clear();
  partly_bound_.erase(gang.sort_key.arrival);
}

std::vector<std::string> State::list_partial_binds() const {
  std::vector<std::string> ids;
  for (const auto& [arrival, gang] : partly_bound_) {
    ids.insert(ids.end(), gang->partial_binds.begin(), gang->partial_binds.end());
  }
  return ids;
}

}  // namespace weft
