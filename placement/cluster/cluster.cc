#include "placement/cluster/cluster.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "placement/cluster/mig_labels.h"
#include "placement/cluster/node_devices.h"

namespace weft {

namespace {

bool suit_the_same_pods(const NodeSpec& a, const NodeSpec& b) {
  const auto size = [](const NodeSpec& node) {
    return std::tie(node.vendor, node.gpu_capacity, node.allocatable.cpu_milli,
                    node.allocatable.memory_bytes);
  };
  const auto dedicating = std::views::filter(&Taint::dedicates_node);
  return size(a) == size(b) && std::ranges::equal(a.taints | dedicating, b.taints | dedicating);
}

}  // namespace

void Cluster::configure(Settings settings) {
  settings_ = std::move(settings);
  last_gain_ = last_topology_change_ = ++stamp_;
  for (const Node& node : nodes_) {
    if (node.exists) resolve(change(id_of(node)));
  }
}

NodeId Cluster::upsert_node(NodeSpec spec) {
  const NodeId id = find_or_add(spec.name);
  // Nothing relevant changed, as in a heartbeat.
  if ((*this)[id].exists && (*this)[id].spec == spec) return id;
  Node& node = change(id);
  const bool is_rewired = !node.exists || node.spec.labels != spec.labels ||
                          node.spec.topology != spec.topology ||
                          !suit_the_same_pods(node.spec, spec);
  const auto cards = [&] { return std::pair(node.topology.gpus.size(), node.sharing.memory_mib); };
  const auto cards_before = cards();
  node.exists = true;
  node.spec = std::move(spec);
  resolve(node);
  if (is_rewired || cards() != cards_before) last_topology_change_ = stamp_;
  return id;
}

void Cluster::remove_node(NodeId id) {
  Node& node = change(id);
  last_topology_change_ = last_node_change_ = stamp_;
  node = {.usage = std::move(node.usage), .spec = {.name = std::move(node.spec.name)}};
  forget_if_unused(id);
}

std::optional<NodeId> Cluster::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

NodeId Cluster::find_or_add(const std::string& name) {
  if (const auto known = find(name)) return *known;
  if (unused_ids_.empty()) {
    unused_ids_.push_back(id_of(nodes_.emplace_back()));
    node_stamps_.resize(nodes_.size());
    block_stamps_.resize((nodes_.size() + kBlockSize - 1) / kBlockSize);
  }
  const NodeId id = unused_ids_.back();
  unused_ids_.pop_back();
  change(id).spec.name = name;
  return ids_[name] = id;
}

void Cluster::allocate(const Allocation& allocation) { add(allocation); }

void Cluster::release(const Allocation& allocation) {
  remove(allocation);
  last_gain_ = stamp_;
  forget_if_unused(allocation.node);
}

void Cluster::lift(const Allocation& allocation) { remove(allocation); }

void Cluster::set_busy_until(NodeId id, Time at_most, Time expected) {
  if (at_most == (*this)[id].busy_until && expected == (*this)[id].expected_until) return;
  Node& node = change(id);
  node.busy_until = at_most;
  node.expected_until = expected;
}

void Cluster::replace_pod(Allocation& allocation, SharedProfile pod, bool is_reserved) {
  remove(allocation);
  allocation.pod = std::move(pod);
  allocation.is_reserved = is_reserved;
  add(allocation);
}

bool Cluster::set_namespace(const std::string& name, Labels labels) {
  if (!pods_.set_namespace(name, std::move(labels))) return false;
  pod_counts_.clear();
  return true;
}

void Cluster::add(const Allocation& allocation) {
  Node& node = change(allocation.node);
  node.usage.add(allocation);
  if (!allocation.devices->empty()) count_taken_devices(node);
  pods_.add(allocation);
}

void Cluster::remove(const Allocation& allocation) {
  Node& node = change(allocation.node);
  node.usage.remove(allocation);
  if (!allocation.devices->empty()) count_taken_devices(node);
  pods_.remove(allocation);
}

Node& Cluster::change(NodeId id) {
  const auto index = static_cast<std::size_t>(id);
  node_stamps_[index] = block_stamps_[index / kBlockSize] = ++stamp_;
  count_steps(1);
  return nodes_[index];
}

void Cluster::resolve(Node& node) {
  resolve_cards(node, settings_);
  node.sharing.is_reconfiguring = is_reconfiguring(node);
  node.in_pool = has_all(node.spec.labels, settings_.node_selector);

  resolve_model(node, settings_);

  const WiringFacts facts(node.topology);
  if (!choosers_.contains(facts)) {
    std::erase_if(choosers_, [](const auto& entry) { return entry.second.use_count() == 1; });
    choosers_[facts] = std::make_shared<DeviceChooser>(facts);
  }
  node.devices = choosers_[facts];
  node.dra = {};
  if (const Boxed<dra::Inventory>& inventory = node.spec.inventory) {
    node.dra.allocator =
        allocators_.find_or_add(inventory, DeviceLayout(*inventory, node.topology), node.devices);
    count_taken_devices(node);
  }
  last_gain_ = last_node_change_ = stamp_;
}

void Cluster::forget_if_unused(NodeId id) {
  const Node& node = (*this)[id];
  if (!node.exists && node.usage.empty() && ids_.erase(node.spec.name) > 0) {
    unused_ids_.push_back(id);
  }
}

Trial::Trial(Cluster& cluster)
    : cluster_(cluster), last_gain_(cluster.last_gain_), first_change_(cluster.undo_log_.size()) {
  ++cluster_.open_trials_;
}

Trial::Trial(Trial&& other) noexcept
    : cluster_(other.cluster_),
      last_gain_(other.last_gain_),
      first_change_(other.first_change_),
      open_(std::exchange(other.open_, false)) {}

void Trial::allocate(const Allocation& allocation) {
  cluster_.allocate(allocation);
  cluster_.undo_log_.push_back({allocation, true});
}

void Trial::release(const Allocation& allocation) {
  // Cluster::release is not used, because it could free the node's id for reuse before a rollback
  // restores the allocation.
  cluster_.remove(allocation);
  cluster_.last_gain_ = cluster_.stamp_;
  cluster_.undo_log_.push_back({allocation, false});
}

void Trial::take_back(const Allocation& allocation) {
  const Stamp last_gain = cluster_.last_gain_;
  release(allocation);
  cluster_.last_gain_ = last_gain;
}

void Trial::keep() {
  open_ = false;
  if (--cluster_.open_trials_ > 0) return;
  for (const Cluster::Change& each : cluster_.undo_log_) {
    cluster_.forget_if_unused(each.allocation.node);
  }
  cluster_.undo_log_.clear();
}

void Trial::roll_back() {
  if (!std::exchange(open_, false)) return;
  --cluster_.open_trials_;
  for (auto& log = cluster_.undo_log_; log.size() > first_change_; log.pop_back()) {
    log.back().allocated ? cluster_.remove(log.back().allocation)
                         : cluster_.add(log.back().allocation);
  }
  cluster_.last_gain_ = last_gain_;
}

}  // namespace weft
