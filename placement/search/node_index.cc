#include "placement/search/node_index.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// An entry takes about 7 bytes for each node in the cluster.
constexpr std::size_t kMaxEntries = 512;

}  // namespace

const NodeIndex::Entry& NodeIndex::of(const Request& request) {
  auto found = records_.find(request);
  if (found == records_.end()) {
    if (records_.size() >= kMaxEntries) {
      std::erase_if(records_, [&](const auto& each) {
        return each.second.last_use + kMaxEntries / 2 < uses_;
      });
    }
    found = records_.try_emplace(without_size(request)).first;
  }
  Record& record = found->second;
  record.last_use = ++uses_;
  if (record.seen == cluster_.stamp()) return record;

  const std::size_t nodes = cluster_.nodes().size();
  record.closure_by_node.resize(nodes);
  record.slots.resize(nodes);
  free_.resize(nodes);
  cluster_.for_each_changed(record.seen, [&](NodeId id) { update(record, found->first, id); });
  record.seen = cluster_.stamp();
  return record;
}

void NodeIndex::update(Record& record, const Request& sizeless, NodeId id) {
  const auto index = static_cast<std::size_t>(id);
  const Node& node = cluster_[id];
  const Obstacle obstacle = node.exists ? find_obstacle(node, sizeless) : Obstacle::outside_pool;
  free_[index] = node.free_resources();
  record.permitted.set(id, obstacle > Obstacle::spot);
  record.with_gpus.set(id, obstacle > Obstacle::gpus);
  record.open.set(id, obstacle == Obstacle::none);
  record.slots[index] = static_cast<std::uint16_t>(
      obstacle == Obstacle::none ? count_slots(node, sizeless, kMaxGangSize) : 0);

  Closure closure;
  if (node.exists && obstacle <= Obstacle::gpus) closure.obstacle = obstacle;
  if (closure.obstacle == Obstacle::gpus && node.spec.vendor != sizeless.vendor) {
    closure.has_other_gpus = node.usable_gpus() > 0;
  } else if (closure.obstacle == Obstacle::gpus && is_closed_to_plain_gpus(node, sizeless)) {
    closure.has_only_dra = true;
  } else if (closure.obstacle == Obstacle::gpus) {
    closure.free_gpus =
        static_cast<std::uint16_t>(std::min<std::int64_t>(free_[index].gpus, UINT16_MAX));
  }
  const Closure before = std::exchange(record.closure_by_node[index], closure);
  if (before == closure) return;
  if (before != Closure() && --record.closures[before] == 0) record.closures.erase(before);
  if (closure != Closure()) ++record.closures[closure];
}

int NodeIndex::bound_slots(const Entry& entry, NodeId id, const Request& request) const {
  const Resources& wanted = request.resources;
  const FreeResources& free = free_on(id);
  if (free.cpu_milli < wanted.cpu_milli || free.memory_bytes < wanted.memory_bytes) return 0;
  std::int64_t slots = entry.slots[static_cast<std::size_t>(id)];
  if (slots > 1 && wanted.cpu_milli > 0) slots = std::min(slots, free.cpu_milli / wanted.cpu_milli);
  if (slots > 1 && wanted.memory_bytes > 0) {
    slots = std::min(slots, free.memory_bytes / wanted.memory_bytes);
  }
  return static_cast<int>(slots);
}

int NodeIndex::count_slots_in_a_domain(const Entry& entry, const Request& request,
                                       const Network& network, const Layout& layout,
                                       int enough) const {
  const std::size_t depth =
      layout.required ? network.depth_of(layout.required.name).value_or(0) : 0;
  const auto [first, end] = network.under(Network::kRoot, depth);
  std::vector<int> by_domain(end - first);
  int most = 0;
  entry.open.any([&, base = first](NodeId id) {
    const auto leaf = network.leaf_of(static_cast<std::size_t>(id));
    if (!leaf) return false;
    int& slots = by_domain[network.ancestor(*leaf, depth) - base];
    most = std::max(most, slots += bound_slots(entry, id, request));
    return most >= enough;
  });
  cluster_.count_steps(static_cast<Steps>(entry.open.size() / 8));
  return most;
}

}  // namespace weft
