// What a pod's owner says about the pod, apart from its gang.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"

namespace weft {

// An object in the pod's namespace.
struct OwnerRef {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;

  explicit operator bool() const { return !name.empty(); }
  bool operator==(const OwnerRef&) const = default;
};

// One version of a service. During a rolling update, replicas of several versions exist.
struct Revision {
  std::string service;  // It is unique in the cluster, and empty for a pod that has no versions.
  std::string id;
  std::int64_t number = 0;  // A later version has a higher number. It is 0 if that is not known.
  int replicas = 0;         // How many pods the service should have.
  int surge = 0;            // How many more it may have during an update.
  Duration min_ready{};     // A replica counts as available once it has been ready for so long.

  bool operator==(const Revision&) const = default;
};

struct Ownership {
  OwnerRef ref;  // The outermost owner that weft reads, such as a JobSet and not its Job.
  Revision revision;
  // How many pods of this stage of the gang will never run again, even those that are deleted.
  int completed = 0;
  // So many can complete before fewer than the gang's minimum are left to run.
  int spare_completions = 0;
  // When the owner was created, if it has too few pods for the minimum and so shares its gang.
  Time shares_gang_since = kNever;
  // What must not start again if the pod passes its runtime limit: "index 3", "role worker", or the
  // whole owner if it is empty. It is not set for a service, or where a replacement cannot be told
  // from the next piece of work.
  std::optional<std::string> task;
  bool has_overrun = false;     // The pod is pending, and that task has passed its limit before.
  bool recreates_pods = false;  // The owner is known to replace a pod that is evicted.

  bool operator==(const Ownership&) const = default;
};

}  // namespace weft
