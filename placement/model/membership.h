// A pod's gang membership, in one form for all the workload conventions that can declare it.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sparse.h"
#include "base/time.h"
#include "placement/model/ownership.h"
#include "placement/model/request.h"
#include "placement/model/roles.h"
#include "quota/queue_tree.h"

namespace weft {

inline constexpr int kMaxGangSize = 16'384;

// A gang's network topology constraints and preferences.
struct Layout {
  LevelName required;
  LevelName preferred;
  int segment_size = 0;
  // If unset, a segment gets the narrowest level that has capacity for it.
  LevelName segment_level;
  // The sizes in GPUs of the gang's nested parallel groups, innermost first. The last group is the
  // whole gang.
  std::vector<std::int64_t> groups;
  // The levels that the gang's roles name. Only the layout of a whole gang has them.
  std::vector<LevelName> role_levels;

  auto operator<=>(const Layout&) const = default;
};

// The sort key that orders a gang's members.
struct Rank {
  std::string role;
  std::int64_t replica = 0;  // Used where a role has several groups of pods, as in a JobSet.
  std::int64_t index = 0;
  std::string name;  // Set only for a pod that has no index.

  auto operator<=>(const Rank&) const = default;
};

// Gang members that their controller will create only once earlier members are running.
struct FutureMembers {
  int stage = 0;
  int count = 0;
  Request request;
  RolePath roles;
  std::vector<std::string> claim_templates;

  bool operator==(const FutureMembers&) const = default;
};

// The pod keys that bear on when and where a pod starts, and that weft never enforces.
struct SchedulingHints {
  std::optional<Duration> expected_runtime;
  std::optional<Duration> topology_wait;
  std::optional<bool> movable;  // If it is not set, the pod's queue decides.

  bool operator==(const SchedulingHints&) const = default;
};

struct Membership {
  // The gang's name within the pod's namespace. Empty for a pod that is in no gang.
  std::string gang;
  int stage = 0;    // Each stage of a gang starts all-or-nothing, separately from the other stages.
  int minimum = 0;  // How many members the pod's stage needs to start; 0 if the pod does not say.
  // An object that weft must see before it schedules the pod, such as its PodGroup.
  std::string awaits;
  // weft has not seen the pod's owner yet. The owner might put the pod in a gang, so scheduling
  // waits briefly for it.
  bool owner_unseen = false;
  // The pod has a volume that is provisioned only once the pod has a node, and that is not over.
  bool binds_volumes = false;
  QueueRequest queue;
  Rank rank;
  Sparse<Layout> layout;
  Sparse<RolePath> roles;
  Sparse<std::vector<FutureMembers>> later;
  // The UID of the controller that would replace the pod, if that still exists.
  std::string controller;
  std::string made_by;      // The UID of the controller that created the pod, even if that is gone.
  std::string service;      // For inference: the service whose replicas should be spread apart.
  bool is_service = false;  // The pod is not meant to complete.
  bool restarts_on_gpu_failure = false;
  bool forbids_restart = false;     // Its controller would not create it again, or not for free.
  std::vector<std::string> owners;  // In the form that users type, such as "jobset/train".
  Sparse<Ownership> owner;
  Sparse<SchedulingHints> hints;
  Labels labels;

  // The outermost owner, such as "jobset/train". It is empty for a bare pod.
  std::string outer_owner() const;
  // What people call the work that the pod is part of: "gang/NAME", or else its outermost owner.
  std::string job() const { return gang.empty() ? outer_owner() : "gang/" + gang; }

  bool operator==(const Membership&) const = default;
};

}  // namespace weft
