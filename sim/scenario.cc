#include "sim/scenario.h"

#include <algorithm>
#include <numeric>

#include "placement/cluster/holdings.h"

namespace weft::sim {

Duration Member::end_of_run(Duration start) const {
  if (runs_for == kForEver) return deleted_at;
  return std::min(std::max(start + runs_for, stays_until), deleted_at);
}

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
    const Member& member = scenario.jobs[job].members[i];
    runs.push_back({job, i, allocation.node, holding_of(allocation).cards,
                    cluster[allocation.node].parts_of(allocation.resources), start,
                    scenario.mode == Mode::replay ? member.end_of_run(start) : kForEver});
  }
}

void Outcome::stop_with_history(const Scenario& scenario) {
  if (!scenario.recorded_until || scenario.mode != Mode::replay) return;
  Duration stop = *scenario.recorded_until;
  for (const Job& job : scenario.jobs) {
    for (const Member& member : job.members) stop = std::max(stop, job.submitted + member.delay);
  }
  for (const Run& run : runs) {
    if (scenario.jobs[run.job].members[run.member].is_unfinished) continue;
    stop = std::max(stop, run.end == kForEver ? run.start : run.end);
  }
  for (Run& run : runs) {
    if (run.start > stop) unplaced.try_emplace(run.job, kStillWaiting);
    if (run.end <= stop) continue;
    run.end = kForEver;
    run.evicted = false;
  }
  std::erase_if(runs, [&](const Run& run) { return run.start > stop; });
  stopped_at = stop;
}

}  // namespace weft::sim
