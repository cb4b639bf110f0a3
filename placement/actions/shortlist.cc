#include "placement/actions/shortlist.h"

#include <algorithm>

#include "placement/search/fit.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

constexpr std::int64_t kPodsSearchedInFull = 1000;
constexpr std::size_t kDomainsListed = 3;
constexpr std::size_t kSpareSlots = 16;

// Capacity for one member.
struct Slot {
  Time free_at;
  std::int64_t parts_awaited = 0;
  NodeId node{};

  auto operator<=>(const Slot&) const = default;
};

// In this function, FreeResources::gpus is in GPU parts rather than whole GPUs.
void list_slots(const Node& node, NodeId id, const Accounting& accounting, const Shape& shape,
                std::vector<Slot>& slots) {
  const Resources& wanted = shape.request->resources;
  const FreeResources needs{node.parts_of(wanted), wanted.cpu_milli, wanted.memory_bytes};
  FreeResources free{node.usable_cards() * kWholeGpu, node.size.cpu_milli, node.size.memory_bytes};
  for (const Accounting::Stay& stay : accounting.stays(id)) free -= stay.takes;

  int left = shape.most_on(id, shape.count());
  Slot slot{.node = id};
  const auto take_all = [&] {
    for (; left > 0 && free.take(needs); --left) {
      slots.push_back(slot);
      slot.parts_awaited = 0;
    }
  };
  take_all();
  for (const Accounting::Stay& stay : accounting.stays(id)) {
    if (left == 0) break;
    if (stay.ends_by < accounting.now() - Pod::kOverdue) continue;
    free += stay.takes;
    slot.free_at = stay.ends_by;
    slot.parts_awaited += stay.takes.gpus;
    take_all();
  }
}

}  // namespace

std::optional<std::vector<NodeId>> shortlist_nodes(const Cluster& cluster, const Network& network,
                                                   const Accounting& accounting,
                                                   const GangAsk& gang,
                                                   const std::set<NodeId>& reserved) {
  if (accounting.count_pods() <= kPodsSearchedInFull || !gang.peers.empty()) return std::nullopt;
  const Shape shape = sort_into_shapes(cluster, gang).front();
  const auto needed = static_cast<std::size_t>(shape.count());
  const std::size_t depth = network.depth_of(gang.layout.required.name).value_or(0);

  std::vector<std::pair<std::pair<Time, std::int64_t>, std::vector<Slot>>> domains;
  for (auto [domain, last] = network.under(Network::kRoot, depth); domain < last; ++domain) {
    std::vector<Slot> slots;
    for (auto [leaf, end] = network.under(domain, network.node_depth()); leaf < end; ++leaf) {
      const auto id = static_cast<NodeId>(network[leaf].host);
      if (shape.may_use(id) && !reserved.contains(id) &&
          could_ever_hold(cluster[id], *shape.request)) {
        list_slots(cluster[id], id, accounting, shape, slots);
      }
    }
    if (slots.size() < needed) continue;
    const std::size_t kept = std::min(slots.size(), 2 * gang.members.size() + kSpareSlots);
    std::ranges::partial_sort(slots, slots.begin() + static_cast<std::ptrdiff_t>(kept));
    slots.resize(kept);
    std::pair price(slots[needed - 1].free_at, std::int64_t{0});
    for (const Slot& slot : std::span(slots).first(needed)) price.second += slot.parts_awaited;
    domains.emplace_back(price, std::move(slots));
  }
  std::ranges::sort(domains);
  domains.resize(std::min(domains.size(), kDomainsListed));

  std::set<NodeId> nodes;
  for (const auto& [price, slots] : domains) {
    for (const Slot& slot : slots) nodes.insert(slot.node);
  }
  return std::vector(nodes.begin(), nodes.end());
}

}  // namespace weft
