// All that the storms read of a scheduler's own state, as plain values. It is what the API server
// cannot show: holds, reservations and leaks. No excuse depends on anything here.
#pragma once

#include <functional>
#include <set>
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

// What is reserved for a waiting job.
struct ReservationView {
  std::string job;
  std::vector<NodeGpus> places;  // One for each member.
  bool keeps_capacity = false;
  bool keeps_quota = false;
  Time start = kNever;  // By the scheduler's clock.
  Time not_before;      // The latest known end among the pods that it waits for.
  std::set<std::string> awaited_for_quota;  // The pods whose quota it waits for.
  bool is_stale = false;                    // It is due to be planned again.

  bool operator==(const ReservationView&) const = default;
};

// A pod that has been given GPUs and is not being bound yet.
struct HoldView {
  std::string uid;
  NodeGpus place;
  std::set<std::string> awaited_by;  // The jobs whose reservations wait for this pod to end.
  bool is_elastic = false;           // Its gang has its minimum without it.
};

struct PreemptionView {
  std::string job;
  std::multiset<int> gpus;  // How many each member is to get.
  std::set<std::string> victims;
  bool is_move = false;
};

// A pod that is to be moved, and has not been evicted yet.
struct MoveView {
  std::string uid;
  std::optional<NodeGpus> new_place;
};

// A gang whose members are being evicted to restart it.
struct RestartView {
  enum class Cause : std::uint8_t { lost_member, failed_gpu, start_timeout };

  std::string job;
  Cause cause = Cause::lost_member;  // As its Event will say.
  std::set<std::string> victims;
  std::set<std::string> leaving;    // Those, and the members that are evicted for another reason.
  std::set<std::string> new_place;  // The nodes on which capacity is or will be reserved.
};

struct ReservedFor {
  int members = 0;
  bool has_others = false;   // It is a queue head or a preemptor.
  bool has_victims = false;  // Some of its members are about to be evicted.
};

// The state at the end of a round.
struct RoundView {
  std::vector<ReservationView> reservations;
  std::vector<HoldView> holds;
  std::vector<PreemptionView> preemptions;
  std::vector<RestartView> restarts;
  std::vector<MoveView> moves;
  // Apart from those preemptions, no pod is on its way in or out, none avoids a node, and no lost
  // member has a reservation.
  bool is_quiet = false;
};

// Those that keep capacity or quota.
std::vector<ReservationView> view_reservations(const Scheduler& scheduler);
RoundView view_round(const Scheduler& scheduler, Time now);
ReservedFor view_reserved_for(const Scheduler& scheduler, const std::string& gang);
// Empty if the scheduler counts the pod on no node.
std::string node_allocated_to(const Scheduler& scheduler, const std::string& uid);
bool keeps_capacity_for_preemptor(const Scheduler& scheduler, const std::string& uid);

// What a second scheduler decides from a snapshot of this one, after `reorder` has had its pods.
std::string replay_snapshot(const Scheduler& scheduler,
                            const std::function<void(std::vector<PodSpec>&)>& reorder);
// One sentence for each thing that it should have forgotten once the cluster is empty.
std::vector<std::string> list_leaks(const Scheduler& scheduler);

}  // namespace weft
