// An object that pods refer to, such as a PodGroup, a JobSet or a volume, reduced to the fields
// that its Kind lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "codec/k8s/dra.h"
#include "codec/workloads/conventions.h"
#include "placement/model/request.h"

namespace weft {

struct Role {
  std::string name;
  int groups = 1;
  int each = 1;
  int stage = 0;
  int after_end_of = -1;  // The last stage that must end before this role is created, or -1.
  Request request;

  int pods() const { return groups * each; }
  bool operator==(const Role&) const = default;
};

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
  std::string uid;
  Labels keys;
  std::vector<Role> roles;
  Staging::Order order = Staging::together;
  bool retired = false;               // It is deleted, finished, suspended or scaled to zero.
  std::optional<NodeSelector> nodes;  // For a volume.
  std::optional<DeviceClaim> devices;
  VolumeClaim claim;
  bool waits_for_consumer = false;  // For a StorageClass.

  bool operator==(const Owner&) const = default;
};

Owner decode_owner(Json object, const Kind& kind);
// Returns one pod template for each of the object's roles.
std::vector<Json> find_pod_templates(Json object, const Kind& kind);

// Merges annotations and labels into one map. An annotation overrides a label with the same key.
Labels decode_keys(Json metadata);

// The order that `kind`'s rules give for an object or pod with these keys.
Staging::Order staging_by_keys(const Kind& kind, const Labels& keys);

}  // namespace weft
