// All that the storms read of a scheduler's own state, as plain values. It is what the API server
// cannot show: holds, the reservation and leaks. No excuse depends on anything here.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "placement/scheduler.h"

namespace weft {

// The GPUs of one pod, or of one member that is yet to start.
struct NodeGpus {
  std::string node;
  GpuSet gpus;

  bool operator==(const NodeGpus&) const = default;
};

// The reservation of the head of the queue.
struct ReservationView {
  std::string member;  // The UID of one of its owner's pods.
  std::vector<NodeGpus> places;
  Time start = kNever;    // By the scheduler's clock.
  bool is_stale = false;  // It is due to be planned again.
};

// A pod that has been given GPUs and is not being bound yet.
struct HoldView {
  std::string uid;
  NodeGpus place;
  bool is_awaited = false;  // The reservation's owner waits for this pod to end.
};

// Nothing if no capacity is reserved.
std::optional<ReservationView> view_reservation(const Scheduler& scheduler);
std::vector<HoldView> view_holds(const Scheduler& scheduler);
// Empty if the scheduler counts the pod on no node.
std::string node_allocated_to(const Scheduler& scheduler, const std::string& uid);
bool keeps_capacity_for_preemptor(const Scheduler& scheduler, const std::string& uid);

// What a second scheduler decides from a snapshot of this one, after `reorder` has had its pods.
std::string replay_snapshot(const Scheduler& scheduler,
                            const std::function<void(std::vector<PodSpec>&)>& reorder);
// One sentence for each thing that it should have forgotten once the cluster is empty.
std::vector<std::string> list_leaks(const Scheduler& scheduler);

}  // namespace weft
