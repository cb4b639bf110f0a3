// The state in numbers, for metrics and for people. Nodes and GPUs are those that the settings let
// weft use.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "placement/model/reason.h"
#include "quota/queue_tree.h"

namespace weft {

class Scheduler;
struct Node;

// In GPUs. The four states add up to all that there are.
struct GpuTally {
  double allocated = 0;  // Held and kept room too.
  double free = 0;
  double stranded = 0;  // Free, but of no use to most of the pods seen lately.
  double failed = 0;
  double watts = 0;  // Of those allocated, at their rating.

  double total() const { return allocated + free + stranded + failed; }
  GpuTally& operator+=(const GpuTally& more);
};

struct DomainStats {
  std::string level;
  std::string name;  // With its parents' before it, where it is not unique by itself.
  GpuTally gpus;
  std::optional<std::int64_t> budget_watts;
};

// A parent's includes its children's.
struct QueueStats {
  // In GPUs, cores or bytes.
  struct Resource {
    std::string name;
    double used = 0;
    std::optional<double> guaranteed;
    std::optional<double> limit;  // With the grants in force.
  };

  std::string name;
  std::string parent;
  double weight = 1;
  std::vector<Resource> resources;  // GPUs first.
  int running_pods = 0;
  int waiting_pods = 0;
  double waiting_gpus = 0;  // This and the next leave out what waiting does not cure.
  Duration oldest_wait{};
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
  std::int64_t reserved_gpus = 0;
  bool guarantees_are_shrunk = false;
  std::map<Reason, std::int64_t> waiting_pods;
  std::map<Reason, double> waiting_gpus;

  std::vector<DomainStats> domains;  // The cluster, then level by level. No nodes.
  std::map<std::string, GpuTally> models;
  std::vector<QueueStats> queues;  // Each parent before its children.
};

ClusterStats take_stats(const Scheduler& scheduler);
GpuTally tally_gpus(const Scheduler& scheduler, const Node& node);

}  // namespace weft
