// The GetNode query: one node's wiring, and the pods on its GPUs.
#include <algorithm>

#include "base/text.h"
#include "placement/cluster/holdings.h"
#include "query/answers.h"
#include "query/gpu_map.h"
#include "query/messages.h"
#include "query/query_service.h"

namespace weft {
namespace {

void set_wiring(const Topology& topology, GpuIndex card, v1::NodeDetail::Gpu& out) {
  const Gpu& gpu = topology.gpus[card];
  out.set_index(static_cast<int>(card));
  if (gpu.numa) out.set_numa(*gpu.numa);
  if (gpu.memory_mib) out.set_memory_mib(static_cast<double>(*gpu.memory_mib));
  out.set_fault(gpu.fault);
  for (const MigInstance& instance : gpu.mig) out.add_mig_profiles(instance.profile);
  for (const Link& link : topology.links[card]) {
    if (link.is_nvlink()) out.add_nvlink_peers(out.links_size());
    out.add_links(link.code());
  }
  if (topology.nic_links.empty()) return;
  for (const Link& link : topology.nic_links[card]) out.add_nic_links(link.code());
  GpuSet alone;
  alone.add(card);
  for (std::string& nic : topology.nics_for(alone)) out.add_nearest_nics(std::move(nic));
}

void add_gpu_pods(const Scheduler& scheduler, NodeId id, v1::NodeDetail& detail) {
  const auto& on_node = scheduler.accounting().pods_on_node(id);
  std::vector<const Pod*> pods(on_node.begin(), on_node.end());
  std::ranges::sort(pods, {}, &Pod::arrival);
  for (const Pod* pod : pods) {
    const double gpus = to_gpus(scheduler.cluster()[id].parts_of(pod->allocation->resources));
    if (gpus == 0) continue;
    v1::NodeDetail::Pod& out = *detail.add_pods();
    set_name(out.mutable_pod(), pod->spec.ref);
    out.set_queue(std::string(charged_queue_of(scheduler, *pod)));
    out.set_gpus(gpus);
    for (const GpuIndex card : holding_of(*pod->allocation).cards) {
      out.add_indices(static_cast<int>(card));
    }
    if (pod->idle.since != kNever) set_time(out.mutable_idle_since(), pod->idle.since);
  }
}

}  // namespace

v1::NodeDetail describe_node(const Scheduler& scheduler, const std::string& name) {
  v1::NodeDetail detail;
  const std::optional<NodeId> id = scheduler.cluster().find(name);
  if (id) *detail.mutable_map() = map_cluster(scheduler, {.is_detailed = true, .node = id});
  if (!id || detail.map().nodes().empty()) {
    throw NotFound(fmt::format("there is no node {} with GPUs that weft may use", quote(name)));
  }
  const Node& node = scheduler.cluster()[*id];
  const Topology& topology = node.topology;
  for (GpuIndex card = 0; card < topology.gpus.size(); ++card) {
    set_wiring(topology, card, *detail.add_gpus());
  }
  for (const std::string& nic : topology.nics) detail.add_nics(nic);
  detail.set_is_wiring_known(topology.links != Topology::alike(topology.gpus.size()).links ||
                             !topology.numa_nodes(GpuSet::first(topology.gpus.size())).empty());
  detail.set_topology_problem(node.topology_problem);
  add_gpu_pods(scheduler, *id, detail);
  return detail;
}

}  // namespace weft
