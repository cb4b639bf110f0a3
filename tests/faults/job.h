// A job of a storm, as its owner states it.
#pragma once

#include "tests/audit/snapshot.h"
#include "tests/support/random_queues.h"

namespace weft {

// The like pods of one role, in replicas of `hosts` pods. A replica of several starts whole.
struct PodSet {
  std::string name;
  int asks = audit::kCard;
  int hosts = 1;
  int replicas = 1;
  int min_replicas = 1;
  bool in_one_rack = false;  // Each replica of several hosts, or else the whole set.
};

struct Job {
  audit::Pod like;  // What each of its pods asks, apart from what `sets` says.
  int pods = 1;
  std::vector<PodSet> sets;  // Empty unless it has roles.
  bool is_gang = false;
  bool is_never_gated = false;
  bool has_controller = false;
  bool is_suspended = false;
  int completed = 0;  // The members that succeeded and were deleted. `pods` leaves them out.
  int slow_pods = 0;  // How many of its next pods will not start their containers by themselves.
  std::optional<Duration> runtime;
  std::optional<Duration> topology_wait;
  Time submitted_at;
  std::vector<std::string> members;  // The UID of each rank's latest pod.

  // A service or a job with a long runtime outlasts the storm.
  bool is_lasting() const { return runtime ? *runtime > 1h : like.is_service; }
  // Without its UID.
  audit::Pod describe_member(int rank) const;
  audit::Ask ask_for_minimum() const;

  // Gives it roles: two sets of pods, or multi-host replicas with or without a head.
  void draw_roles(Random& random);
  // Adds or removes the last pod or replica, and perhaps changes the minimum with it. Returns false
  // if the job is as large or as small as it can be.
  bool scale(bool is_up, Random& random);
};

}  // namespace weft
