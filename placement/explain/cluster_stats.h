// The scheduler's state in numbers, for metrics and for commands. Only the nodes and GPUs that the
// settings let weft use are counted.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "placement/explain/demand.h"
#include "placement/explain/gpu_tally.h"
#include "placement/search/planner.h"
#include "quota/budget.h"

namespace weft {

struct DomainStats {
  std::string level;
  std::string name;  // It starts with its parents' names if it is not unique.
  GpuTally gpus;
  std::optional<std::int64_t> budget_watts;
};

// A parent queue's numbers include its children's.
struct QueueStats {
  // The amounts are in GPUs, cores or bytes.
  struct Resource {
    std::string name;
    double used = 0;
    std::optional<double> guaranteed;
    std::optional<double> limit;  // This includes the grants that are in force.
  };

  std::string name;
  std::string parent;
  double weight = 1;
  std::vector<Resource> resources;  // GPUs first.
  int running_pods = 0;
  int waiting_pods = 0;
  double waiting_gpus = 0;  // This and the next count only pods that waiting can help.
  Duration oldest_wait{};
  double borrowed_gpus = 0;
  double recently_borrowed_gpu_hours = 0;
  double cost_per_hour = 0;
  double watts = 0;
  double idle_gpus = 0;       // Those of its pods that the agents report as idle.
  double bypassing_gpus = 0;  // Those of other schedulers' pods, which no other number includes.
  // Why it admits nothing new, if so, and whether it or which ancestor is the cause.
  std::optional<Reason> stop_reason;
  std::string stopped_by;
  std::optional<BudgetUse> budget;
};

struct ClusterStats {
  std::int64_t nodes = 0;
  std::int64_t gpus = 0;
  std::int64_t free_gpus = 0;
  std::int64_t held_pods = 0;
  std::int64_t pods_at_gate = 0;
  double reserved_gpus = 0;
  bool guarantees_are_shrunk = false;
  std::map<Reason, std::int64_t> waiting_pods;
  std::map<Reason, double> waiting_gpus;

  std::vector<DomainStats> domains;  // The cluster, and then each level above the nodes.
  std::vector<GpuTally> by_node;     // By the node's id.
  std::map<std::string, GpuTally> models;
  std::vector<QueueStats> queues;  // Each parent before its children.
  // By namespace and queue. Here a parent's number does not include its children's.
  std::map<std::pair<std::string, std::string>, double> bypassing_gpus;
  std::vector<Demand> demand;  // `take_stats` leaves this to its caller.
};

ClusterStats take_stats(const State& state, const Reservations& reservations,
                        const Planner& planner);

}  // namespace weft
