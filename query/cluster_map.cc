// The GetClusterMap query.
#include <algorithm>

#include "base/text.h"
#include "placement/actions/candidates.h"
#include "placement/cluster/holdings.h"
#include "placement/explain/cluster_stats.h"
#include "query/answers.h"
#include "query/gpu_map.h"
#include "query/messages.h"

namespace weft {
namespace {

using GpusByNode = std::map<NodeId, GpuSet>;

void set_tally(v1::GpuTally* out, const GpuTally& tally) {
  out->set_allocated(tally.allocated);
  out->set_free(tally.free);
  out->set_stranded(tally.stranded);
  out->set_failed(tally.failed);
  out->set_watts(tally.watts);
  out->set_tainted(tally.tainted);
  out->set_bypassing(tally.bypassing);
}

void set_window(const Cluster& cluster, const WindowReservation& reservation,
                v1::ClusterMap::Window& out) {
  const Window& window = reservation.window;
  out.set_name(window.name);
  set_time(out.mutable_from(), window.from);
  set_time(out.mutable_until(), window.until);
  out.set_queue(window.queue);
  out.set_gpus(static_cast<int>(window.gpus));
  std::set<std::string, NaturalOrder> nodes;
  for (const Allocation& each : reservation.allocations) nodes.insert(cluster[each.node].spec.name);
  for (const std::string& node : nodes) out.add_nodes(node);
}

void add_idle_pods(const Scheduler& scheduler, v1::ClusterMap& map) {
  const Accounting& accounting = scheduler.accounting();
  std::vector<Pod*> pods = accounting.all_pods();
  std::erase_if(pods, [](const Pod* pod) { return pod->idle.since == kNever; });
  std::ranges::stable_sort(pods, {}, [](const Pod* pod) { return pod->idle.since; });
  for (const Pod* pod : pods) {
    const Node& node = scheduler.cluster()[pod->allocation->node];
    v1::ClusterMap::IdlePod& out = *map.add_idle_pods();
    set_name(out.mutable_pod(), pod->spec.ref);
    if (const std::string job = pod->membership().job(); !job.empty()) {
      set_name(out.mutable_job(), PodRef{.ns = pod->spec.ref.ns, .name = job});
    }
    out.set_queue(std::string(charged_queue_of(scheduler, *pod)));
    out.set_node(node.spec.name);
    out.set_gpus(to_gpus(node.parts_of(pod->allocation->resources)));
    out.set_idle_seconds(
        static_cast<double>(std::max<Duration>(accounting.now() - pod->idle.since, 0s) / 1s));
    out.set_warned(pod->idle.warned_at >= pod->idle.since);
    out.set_first_victim(pod->idle.is_first_victim() &&
                         accounting.now() >= protected_until(*pod, accounting.tree()));
  }
}

void add_domains(const ClusterStats& stats, v1::ClusterMap& map) {
  set_tally(map.mutable_tally(), stats.domains.front().gpus);
  for (const DomainStats& domain : std::span(stats.domains).subspan(1)) {
    v1::ClusterMap::Domain& out = *map.add_domains();
    out.set_level(domain.level);
    out.set_name(domain.name);
    set_tally(out.mutable_tally(), domain.gpus);
    if (domain.budget_watts) out.set_budget_watts(static_cast<double>(*domain.budget_watts));
  }
}

// Whether the reservation keeps other workloads off its GPUs now.
bool keeps_gpus(const Reservation& reservation) {
  return reservation.keeps_gpus_idle() && !reservation.is_in_use;
}

void set_reservation(const Cluster& cluster, const Reservation& reservation, v1::Reservation& out) {
  if (reservation.kind == Reservation::Kind::queue_head) {
    out.set_kind(v1::Reservation::QUEUE_HEAD);
    if (reservation.is_first && reservation.from != kNever) {
      set_time(out.mutable_from(), reservation.from);
    }
  } else {
    out.set_kind(reservation.kind == Reservation::Kind::member ? v1::Reservation::MEMBER
                                                               : v1::Reservation::PREEMPTION);
  }
  const Gang& owner = *reservation.owner;
  out.set_is_gang(!owner.name.empty());
  out.set_queue(owner.queue_name);
  if (out.is_gang()) {
    set_name(out.mutable_workload(),
             PodRef{.ns = owner.key.substr(0, owner.key.find('/')), .name = owner.name});
  } else if (!owner.members.empty()) {
    set_name(out.mutable_workload(), (*owner.members.begin())->spec.ref);
  }
  GpusByNode places;
  for (const Allocation& each : reservation.allocations) {
    out.set_gpus(out.gpus() + to_gpus(cluster[each.node].parts_of(each.resources)));
    places[each.node] = places[each.node] | holding_of(each).cards;
  }
  for (const auto& [node, cards] : places) {
    v1::Reservation::Place& place = *out.add_places();
    place.set_node(cluster[node].spec.name);
    for (const GpuIndex card : cards) place.add_gpus(static_cast<int>(card));
  }
}

struct Reserved {
  std::set<NodeId> for_heads;
  GpusByNode gpus;
};

// Adds the windows too.
Reserved add_reservations(const Scheduler& scheduler, const MapScope& scope, v1::ClusterMap& map) {
  Reserved reserved;
  const auto is_in_scope = [&](const Reservation& each) {
    return !scope.node || each.is_on(*scope.node);
  };
  const Cluster& cluster = scheduler.cluster();
  for (const WindowReservation& window : scheduler.reservations().windows().all()) {
    if (!is_in_scope(window)) continue;
    set_window(cluster, window, *map.add_windows());
    // A booking keeps a number of GPUs, and no particular ones.
    if (window.kind == Reservation::Kind::booking) continue;
    if (window.window.from > scheduler.accounting().now()) continue;
    for (const Allocation& each : window.allocations) {
      reserved.gpus[each.node] = GpuSet::first(cluster[each.node].topology.gpus.size());
    }
  }
  for (const Reservation& reservation : scheduler.reservations().all()) {
    if (!keeps_gpus(reservation) || !is_in_scope(reservation)) continue;
    if (scope.is_detailed) set_reservation(cluster, reservation, *map.add_reservations());
    for (const Allocation& each : reservation.allocations) {
      if (reservation.kind == Reservation::Kind::queue_head) reserved.for_heads.insert(each.node);
      reserved.gpus[each.node] = reserved.gpus[each.node] | holding_of(each).cards;
    }
  }
  return reserved;
}

}  // namespace

v1::ClusterMap map_cluster(const Scheduler& scheduler, const MapScope& scope) {
  v1::ClusterMap map;
  const ClusterStats stats = scheduler.stats();
  if (!scope.node) {
    add_domains(stats, map);
    add_idle_pods(scheduler, map);
  }
  Reserved reserved = add_reservations(scheduler, scope, map);

  const Network& network = scheduler.network();
  std::vector<std::string> names(network.size());
  for (std::size_t depth = 1; depth < network.node_depth(); ++depth) {
    map.add_levels(std::string(network.name_of_depth(depth)));
    for (const auto& [name, id] : network.name_domains(depth)) names[id] = name;
  }
  for (const DomainId leaf : network.list_leaves_for_people()) {
    const auto id = static_cast<NodeId>(network[leaf].host);
    const Node& node = scheduler.cluster()[id];
    const GpuTally& tally = stats.by_node[network[leaf].host];
    if (tally.total() == 0 || id != scope.node.value_or(id)) continue;
    v1::ClusterMap::Node& out = *map.add_nodes();
    out.set_name(node.spec.name);
    for (std::size_t depth = 1; depth < network.node_depth(); ++depth) {
      const DomainId domain = network.ancestor(leaf, depth);
      const auto label = node.spec.labels.find(network.levels()[depth - 1].label);
      if (label == node.spec.labels.end() || label->second != network[domain].name) {
        out.add_unlabelled_levels(out.domains_size());
      }
      out.add_domains(names[domain]);
    }
    out.set_model(node.product);
    out.set_takes_pods(node.takes_pods());
    out.set_reserved(reserved.for_heads.contains(id));
    set_tally(out.mutable_tally(), tally);
    map_gpus(scheduler, node, out);
    if (scope.is_detailed) detail_gpus(scheduler, node, reserved.gpus[id], out);
  }
  return map;
}

}  // namespace weft
