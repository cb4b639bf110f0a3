#include "sim/scenario.h"

#include <algorithm>
#include <numeric>

#include "placement/cluster/holdings.h"

namespace weft::sim {

Cluster make_cluster(const Scenario& scenario) {
  Cluster cluster;
  cluster.configure(scenario.settings);
  for (const NodeSpec& node : scenario.nodes) cluster.upsert_node(node);
  for (const PodSpec& pod : scenario.residents) {
    const NodeId node = cluster.find_or_add(pod.node);
    cluster.allocate(allocation_of(pod, node, cluster[node]));
  }
  return cluster;
}

std::vector<std::size_t> order_of_arrival(const Scenario& scenario) {
  std::vector<std::size_t> order(scenario.jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t job) { return std::pair(scenario.jobs[job].submitted, job); });
  return order;
}

void Outcome::add(const Scenario& scenario, const Cluster& cluster, std::size_t job,
                  const std::vector<Allocation>& allocations, Duration start) {
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    const Allocation& allocation = allocations[i];
    const Duration length = scenario.jobs[job].members[i].runs_for;
    const bool ends = scenario.mode == Mode::replay && length != kForEver;
    runs.push_back({job, i, allocation.node, holding_of(allocation).cards,
                    cluster[allocation.node].parts_of(allocation.resources), start,
                    ends ? start + length : kForEver});
  }
}

}  // namespace weft::sim
