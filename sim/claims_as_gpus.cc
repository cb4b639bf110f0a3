#include "sim/claims_as_gpus.h"

#include <algorithm>

#include "placement/scheduler.h"
#include "sim/traces.h"

namespace weft::sim {

bool count_claims_as_gpus(StateSnapshot& state) {
  if (state.dra_objects.empty()) return false;
  const Scheduler scheduler(state);
  bool has_dra_nodes = false;
  for (NodeSpec& spec : state.nodes) {
    const Node& node = scheduler.cluster()[scheduler.cluster().find(spec.name).value()];
    if (!node.sharing.dra_only) continue;
    has_dra_nodes = true;
    spec.vendor = node.spec.vendor;
    spec.gpu_capacity = std::ssize(node.topology.gpus);
    spec.allocatable.gpus = node.usable_gpus();
    spec.topology = node.topology;
    spec.topology->mode = AgentMode::allocate;
    if (!node.product.empty()) spec.labels.emplace(kProductLabel, node.product);
  }
  for (PodSpec& spec : state.pods) {
    const auto known = scheduler.pods().find(spec.ref.uid);
    if (known == scheduler.pods().end() || spec.claims->empty()) continue;
    const Pod& pod = known->second;
    const bool is_bound = !spec.node.empty() && pod.allocation;
    spec.claims = {};
    spec.request.vendor = pod.spec.request.vendor;
    spec.request.resources = is_bound ? pod.allocation->resources : pod.spec.request.resources;
    if (is_bound) spec.gpus = pod.allocation->gpus;
  }
  return has_dra_nodes;
}

}  // namespace weft::sim
