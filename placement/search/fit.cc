#include "placement/search/fit.h"

#include <algorithm>
#include <span>
#include <utility>

#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

// It leaves out `no_such_devices`, which a caller that goes on to select devices need not ask.
Obstacle find_rule_obstacle(const Node& node, const Request& request) {
  const NodeRules& rules = request.rules;
  if (!node.in_pool) return Obstacle::outside_pool;
  if (!rules.selects(node.spec.name, node.spec.labels)) return Obstacle::not_selected;
  if (node.sharing.any() && !is_isolated_enough(node, request)) return Obstacle::isolation;
  if (node.spec.spot && request.spot == Spot::never) return Obstacle::spot;
  for (const Taint& taint : node.spec.taints) {
    if (taint.is_soft() || rules.tolerates(taint)) continue;
    return taint.key == kCordonTaint ? Obstacle::cordon : Obstacle::taint;
  }
  if (node.sharing.is_reconfiguring && least_gpu_parts(request.resources, request.isolation) > 0) {
    return Obstacle::mig_reconfiguring;
  }
  return Obstacle::none;
}

// A claim's own selectors decide which GPUs it accepts.
bool offers_such_gpus(const Node& node, const Request& request) {
  if (request.claims && request.claims->least.gpus == request.resources.gpus) return true;
  return node.spec.vendor == request.vendor && !is_closed_to_plain_gpus(node, request);
}

// The number of whole GPUs that weft chooses among those of the node's device plugin.
int whole_gpus(const Node& node, const Request& request) {
  return node.sharing.gpus_are_slices ? 0 : static_cast<int>(count_plugin_gpus(node, request));
}

Obstacle find_shortage(const Node& node, const FreeResources& available, const Resources& wanted,
                       std::span<const HostPort> ports) {
  const Resources& used = node.usage.resources();
  if (wanted.gpus > available.gpus) return Obstacle::gpus;
  if (wanted.cpu_milli > available.cpu_milli) return Obstacle::cpu;
  if (wanted.memory_bytes > available.memory_bytes) return Obstacle::memory;
  if (wanted.pods > node.size.pods - used.pods) return Obstacle::pod_count;
  for (const auto& [name, amount] : wanted.others) {
    if (amount > node.size.other(name) - used.other(name)) {
      return Obstacle::other_resource;
    }
  }
  for (const HostPort& port : ports) {
    const auto collides = [&](const HostPort& open) { return open.collides_with(port); };
    if (std::ranges::any_of(node.usage.ports(), collides)) return Obstacle::host_port;
  }
  return Obstacle::none;
}

Obstacle find_shortage(const Node& node, const FreeResources& available, const Request& request) {
  if (request.resources.gpus > 0 && !offers_such_gpus(node, request)) return Obstacle::gpus;
  return find_shortage(node, available, request.resources, request.ports);
}

std::optional<DeviceChoice> choose_devices(const Node& node, GpuSet among, const Request& request) {
  const int count = whole_gpus(node, request);
  // The stock device plugin may assign any GPUs, including those that weft has only predicted to be
  // in use.
  if (node.topology.mode == AgentMode::discover &&
      !node.devices->any_choice_meets(node.healthy, count, request.locality)) {
    return std::nullopt;
  }
  // weft does not know which GPUs another scheduler's pod has, so any choice among the seemingly
  // free GPUs must meet the locality requirement.
  if (request.locality != Locality() && node.unnamed_gpus() > 0 &&
      !node.devices->any_choice_meets(node.free_gpus(), count, request.locality)) {
    return std::nullopt;
  }
  return node.devices->choose(among, count, request.locality);
}

Obstacle find_lasting_obstacle(const Node& node, const Request& request) {
  const Obstacle obstacle = find_rule_obstacle(node, request);
  const bool lacks_devices = obstacle > Obstacle::no_such_devices && request.claims &&
                             !select_devices_if_empty(node, request);
  return lacks_devices ? Obstacle::no_such_devices : obstacle;
}

// The cards of some pods are not known, so the devices' GPUs must also be free by their number.
DeviceAllocator::Selection select_free_devices(const Node& node, const FreeResources& available,
                                               const Request& request) {
  DeviceAllocator::Selection selection = select_devices(node, request);
  const bool is_too_many =
      selection && !node.sharing.gpus_are_slices &&
      selection->whole_cards.size() + whole_gpus(node, request) > available.gpus;
  if (is_too_many) selection.reset();
  return selection;
}

// Says whether the pod's devices are taken, or only too far apart for its locality.
Obstacle explain_devices(const Node& node, Request request) {
  const bool has_locality = std::exchange(request.locality, {}) != Locality();
  return has_locality && select_free_devices(node, node.free_resources(), request)
             ? Obstacle::wiring
             : Obstacle::devices;
}

Obstacle find_obstacle_among(const Node& node, GpuSet among, const Request& request) {
  Obstacle obstacle = find_lasting_obstacle(node, request);
  if (obstacle == Obstacle::none) obstacle = find_shortage(node, node.free_resources(), request);
  if (obstacle != Obstacle::none) return obstacle;
  if (takes_devices(node, request)) {
    const auto selection = select_free_devices(node, node.free_resources(), request);
    if (!selection) return explain_devices(node, request);
    among = among - selection->cards;
  }
  if (takes_slices(node, request) && !SliceAllocator(node).allocate(request)) {
    return Obstacle::slices;
  }
  return choose_devices(node, among, request) ? Obstacle::none : Obstacle::wiring;
}

int count_within(const FreeResources& available, const Resources& size, const Resources& used,
                 const Request& request, int limit) {
  std::int64_t slots = request.ports.empty() ? limit : std::min(limit, 1);
  const auto share = [&](std::int64_t free, std::int64_t each) {
    if (each > 0) slots = std::clamp<std::int64_t>(free / each, 0, slots);
  };
  const Resources& wanted = request.resources;
  share(available.gpus, wanted.gpus);
  share(available.cpu_milli, wanted.cpu_milli);
  share(available.memory_bytes, wanted.memory_bytes);
  share(size.pods - used.pods, wanted.pods);
  for (const auto& [name, amount] : wanted.others) {
    share(size.other(name) - used.other(name), amount);
  }
  return static_cast<int>(slots);
}

// A share that opens a card needs one beside those of the pods whose cards are not known.
bool leaves_unnamed_gpus(const Node& node, const Slices& slices) {
  GpuSet opened;
  for (const auto& [key, amount] : slices) opened = opened | (node.free_gpus() & GpuSet{key.card});
  return opened.empty() || node.free_gpus().size() - opened.size() >= node.unnamed_gpus();
}

}  // namespace

int count_slots(const Node& node, const Request& request, int limit) {
  const FreeResources available = node.free_resources();
  if (find_shortage(node, available, request) != Obstacle::none ||
      find_rule_obstacle(node, request) != Obstacle::none) {
    return 0;
  }
  int slots = count_within(available, node.size, node.usage.resources(), request, limit);
  if (takes_slices(node, request)) slots = SliceAllocator(node).count(request, slots);
  if (takes_devices(node, request)) slots = count_selections(node, request, slots);
  if (request.locality == Locality()) return slots;
  GpuSet free = node.free_gpus();
  for (int found = 0; found < slots; ++found) {
    const auto choice = choose_devices(node, free, request);
    if (!choice) return found;
    free = free - choice->gpus;
  }
  return slots;
}

int count_slots_if_empty(const Node& node, const Request& request, int limit) {
  if (!could_ever_hold(node, request)) return 0;
  const Resources& size = node.size;
  int slots = count_within({node.usable_gpus(), size.cpu_milli, size.memory_bytes}, size, {},
                           request, limit);
  if (takes_devices(node, request)) slots = count_selections_if_empty(node, request, slots);
  return takes_slices(node, request)
             ? SliceAllocator(node, SliceAllocator::From::the_empty_node).count(request, slots)
             : slots;
}

bool is_still_free(const Node& node, const Allocation& allocation) {
  const bool are_parts_free = allocation.devices->empty()
                                  ? slices_are_free(node, allocation.slices)
                                  : are_devices_free(node, *allocation.devices);
  return node.free_gpus().contains(allocation.gpus) && are_parts_free &&
         leaves_unnamed_gpus(node, allocation.slices) &&
         find_shortage(node, node.free_resources(), allocation.resources, allocation.ports) ==
             Obstacle::none;
}

UnmetPreferences unmet_preferences(const Node& node, const Request& request) {
  const auto untolerated = [&](const Taint& taint) { return !request.rules.tolerates(taint); };
  return {.unmet_preferences = request.rules.unmet_preferences(node.spec.name, node.spec.labels),
          .wrong_spot = request.spot == (node.spec.spot ? Spot::avoid : Spot::prefer),
          .soft_taints = static_cast<int>(std::ranges::count_if(node.spec.taints, untolerated))};
}

Obstacle find_obstacle(const Node& node, const Request& request) {
  return find_obstacle_among(node, node.free_gpus(), request);
}

bool is_closed_to_plain_gpus(const Node& node, const Request& request) {
  return node.sharing.dra_only && count_plugin_gpus(node, request) > 0;
}

bool could_ever_hold(const Node& node, const Request& request) {
  const Resources& wanted = request.resources;
  const Resources& size = node.size;
  return find_rule_obstacle(node, request) > Obstacle::spot &&
         (!takes_devices(node, request) || select_devices_if_empty(node, request)) &&
         wanted.gpus <= (offers_such_gpus(node, request) ? node.usable_gpus() : 0) &&
         wanted.cpu_milli <= size.cpu_milli && wanted.memory_bytes <= size.memory_bytes &&
         std::ranges::all_of(
             wanted.others,
             [&](const auto& each) { return each.second <= size.other(each.first); }) &&
         (!takes_slices(node, request) ||
          SliceAllocator(node, SliceAllocator::From::the_empty_node).allocate(request));
}

bool could_ever_meet_locality(const Node& node, const Request& request) {
  if (takes_devices(node, request) && !select_devices_if_empty(node, request, request.locality)) {
    return false;
  }
  const int count = whole_gpus(node, request);
  return node.topology.mode == AgentMode::discover
             ? node.devices->any_choice_meets(node.healthy, count, request.locality)
             : node.devices->choose(node.healthy, count, request.locality).has_value();
}

bool can_allocate(const Node& node, const Request& request, const Allocation& allocation) {
  if (takes_devices(node, request) || !allocation.devices->empty()) {
    return find_rule_obstacle(node, request) == Obstacle::none &&
           find_shortage(node, node.free_resources(), request) == Obstacle::none &&
           is_still_free(node, allocation) && do_devices_meet(node, request, *allocation.devices);
  }
  // The allocation's whole GPUs may have been divided into slices since it was made.
  const bool is_of_another_kind = node.sharing.gpus_are_slices && !allocation.gpus.empty();
  return !is_of_another_kind && slices_are_free(node, allocation.slices) &&
         find_obstacle_among(node, allocation.gpus & node.free_gpus(), request) == Obstacle::none;
}

std::optional<Fit> NodeScorer::score(NodeId id) const {
  cluster_.count_steps(1);
  const Node& node = cluster_[id];
  const FreeResources before = node.free_resources();
  // Resources are checked first, because that test is cheaper and fails more often.
  if (find_shortage(node, before, request_) != Obstacle::none ||
      find_rule_obstacle(node, request_) != Obstacle::none) {
    return std::nullopt;
  }
  DeviceAllocator::Selection devices;
  if (takes_devices(node, request_)) {
    devices = select_free_devices(node, before, request_);
    if (!devices) return std::nullopt;
  }
  auto choice =
      choose_devices(node, node.free_gpus() - (devices ? devices->cards : GpuSet()), request_);
  if (!choice) return std::nullopt;
  std::int64_t gpus = request_.resources.gpus;
  if (devices) {
    if (choice->gpus.empty()) choice->wiring = devices->wiring;
    gpus = choice->gpus.size() + (devices->cards & node.free_gpus()).size();
    choice->gpus = choice->gpus | devices->whole_cards;
  }
  auto slice_choice =
      takes_slices(node, request_) ? SliceAllocator(node).allocate(request_) : SliceChoice();
  if (!slice_choice) return std::nullopt;
  const Resources& wanted = request_.resources;
  const std::optional<SliceChoice::Share>& share = slice_choice->share;
  const int newly_shared_cards = share && share->is_first() ? 1 : 0;
  const FreeResources after{std::max<std::int64_t>(before.gpus - gpus - newly_shared_cards, 0),
                            before.cpu_milli - wanted.cpu_milli,
                            before.memory_bytes - wanted.memory_bytes};
  UnmetPreferences wishes = unmet_preferences(node, request_);
  wishes.fallbacks = devices ? devices->fallbacks : 0;
  const Cost cost{
      .wishes = wishes,
      .minus_slowest_link = -choice->wiring.slowest_link,
      .minus_bandwidth = -choice->wiring.bandwidth,
      .whole_cards = choice->gpus.size(),
      .slices_left = slice_choice->parts_left + (devices ? devices->parts_left : 0),
      .newly_stranded = fragmentation_.newly_stranded(id, node, before, after, share),
      .share_left = share ? share->free_after : 0,
      .gpus_left = after.gpus,
      .numa_nodes = choice->wiring.numa_nodes,
      .minus_nic_bandwidth = -choice->wiring.nic_bandwidth,
      .minus_busy_until = -node.busy_until.time_since_epoch(),
      .cpu_left = after.cpu_milli,
  };
  return Fit{id, choice->gpus, cost, std::move(slice_choice->slices), std::move(devices)};
}

Allocation Fit::allocation_for(const Cluster& cluster, const Request& request,
                               SharedProfile pod) const {
  Allocation allocation{node, request.resources, gpus, request.ports, slices, std::move(pod)};
  if (devices) {
    add_devices(allocation, cluster[node], request, name_devices(cluster[node], *devices));
  }
  return allocation;
}

// Equal empty nodes can differ in value if some pods select their rack, which says little about the
// pods to come.
bool NodeScorer::fit_equally_well(const Fit& one, const Fit& other) const {
  const Node& a = cluster_[one.node];
  const Node& b = cluster_[other.node];
  const bool are_equal_and_empty = a.product == b.product &&
                                   one.cost.cpu_left == other.cost.cpu_left &&
                                   a.spec.taints == b.spec.taints &&
                                   one.cost.gpus_left + request_.resources.gpus == a.usable_gpus();
  const auto essence = [&](Cost cost) {
    if (are_equal_and_empty) cost.newly_stranded = 0;
    cost.minus_busy_until = {};
    cost.cpu_left = 0;
    return cost;
  };
  return essence(one.cost) == essence(other.cost);
}

bool NodeScorer::is_better(const Fit& one, const Fit& other) const {
  const auto order = one.cost <=> other.cost;
  return order == 0 ? cluster_[one.node].spec.name < cluster_[other.node].spec.name : order < 0;
}

}  // namespace weft
