// An object that pods refer to, such as a PodGroup, a JobSet or a volume, reduced to the fields
// that its Kind lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "codec/workloads/conventions.h"
#include "codec/workloads/declared_roles.h"
#include "codec/workloads/pod_sets.h"
#include "placement/model/ownership.h"

namespace weft {

// A PersistentVolumeClaim.
struct VolumeClaim {
  std::string volume;  // It may be set before the binding is complete.
  std::string storage_class;
  bool is_bound = false;
  bool is_deleted = false;
  bool is_lost = false;

  bool operator==(const VolumeClaim&) const = default;
};

struct Owner {
  OwnerRef ref;
  Labels keys;
  Time created;
  std::vector<PodSet> pod_sets;
  DeclaredRoles roles;
  std::string invalid;  // Why those two cannot be read, if they cannot.
  // For a kind that has one gang for each of its groups.
  std::optional<int> gangs;
  int surge = 0;
  // For a PodGroup.
  bool is_void = false;
  OwnerRef awaits_admission_for;  // The owner that creates no pods until the group is admitted.
  Staging::Order order = Staging::together;
  bool retired = false;               // It is deleted, finished, suspended or scaled to zero.
  bool replaces_pods = false;         // It would replace a pod that is evicted now, on any node.
  std::optional<NodeSelector> nodes;  // For a volume.
  VolumeClaim claim;
  bool waits_for_consumer = false;  // For a StorageClass.

  bool operator==(const Owner&) const = default;
};

Owner decode_owner(Json object, const Kind& kind);
// The object's controller, from its owner references.
OwnerRef decode_controller(Json metadata);

// Merges annotations and labels into one map. An annotation overrides a label with the same key.
Labels decode_keys(Json metadata);

// The order that `kind`'s rules give for an object or pod with these keys.
Staging::Order staging_by_keys(const Kind& kind, const Labels& keys);

}  // namespace weft
