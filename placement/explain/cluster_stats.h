// The scheduler's state in numbers, for metrics and for commands. Only the nodes and GPUs that the
// settings let weft use are counted.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "placement/search/planner.h"
#include "placement/state/reservations.h"

namespace weft {

// The four states are counted in GPUs, and add up to the total.
struct GpuTally {
  double allocated = 0;  // This includes holds, and reservations for gang members.
  double free = 0;
  double stranded = 0;  // These are free, but most recent pods could not use them.
  double failed = 0;
  double watts = 0;  // The rated power of the allocated GPUs.

  double total() const { return allocated + free + stranded + failed; }
  GpuTally& operator+=(const GpuTally& more);
};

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
  std::map<std::string, GpuTally> models;
  std::vector<QueueStats> queues;  // Each parent before its children.
};

ClusterStats take_stats(const State& state, const Reservations& reservations,
                        const Planner& planner);
GpuTally tally_gpus(const State& state, const RequestMix& mix, const Node& node);

}  // namespace weft
