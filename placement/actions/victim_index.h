// A compact copy of what victim searches need to know about each pod, node by node. A pass over it
// is about a hundred times cheaper than listing the pods as candidates. A node's records are made
// again when its pods have changed.
#pragma once

#include <unordered_map>
#include <vector>

#include "placement/state/state.h"

namespace weft {

class VictimIndex {
 public:
  struct Record;
  // The pods of one gang that have allocations and are not departing.
  struct GangTotals {
    int pods = 0;
    int nodes = 0;
    std::int64_t gpu_parts = 0;
    // The same for those that have started, and the sum of their starts in seconds times that.
    std::int64_t running_gpu_parts = 0;
    double weighted_starts = 0;

    void add(const Record& pod, int sign);
    double work_lost(Time now) const;
  };
  struct Record {
    FreeResources takes;  // Its GPUs are counted in parts, without those that have failed.
    std::int64_t charged_gpu_parts = 0;
    Time ends_by;  // As of the pod's last update.
    Time expected_end;
    Time protected_until;
    Time running_since;
    QueueId queue = kNoQueue;      // With kNoQueue, the pod is another scheduler's.
    const PdbSpec* pdb = nullptr;  // One that covers the pod.
    std::int32_t priority = 0;
    int minimum = 0;  // Of its gang, if that is elastic.
    GangTotals* gang = nullptr;
    bool is_preemptible = false;
    bool is_scavenger = false;
    bool is_idle = false;  // Its job is a first victim for being idle.
    bool is_service = false;
    bool is_departing = false;
  };
  struct Records {
    FreeResources free;
    std::vector<Record> pods;  // By `ends_by`.
    Time earliest_end;
    std::uint64_t revision = 0;
    bool has_scavengers = false;
    bool is_plain = false;  // It has whole GPUs only, and no taints.
    GpuVendor vendor = GpuVendor::nvidia;
  };

  explicit VictimIndex(const State& state) : state_(state) {}

  const Accounting& accounting() const { return state_.accounting(); }
  // Indexed by node.
  std::span<const Records> update();

 private:
  void read(NodeId id, Records& records);
  Record describe(const Pod& pod, const Node& node);

  const State& state_;
  std::vector<Records> nodes_;
  std::unordered_map<const Gang*, GangTotals> gangs_;
  std::uint64_t pdb_edition_ = 0;
};

}  // namespace weft
