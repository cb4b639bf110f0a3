// An object that pods refer to, such as a PodGroup, a JobSet or a volume, cut down by its Kind.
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
  int after_end_of = -1;  // The last stage that must have ended before it is created.
  Request request;

  int pods() const { return groups * each; }
  bool operator==(const Role&) const = default;
};

struct Owner {
  std::string uid;
  Labels keys;
  std::vector<Role> roles;
  Staging::Order order = Staging::together;
  bool retired = false;               // It is deleted, finished, suspended or scaled to nothing.
  std::optional<NodeSelector> nodes;  // For a volume.
  std::optional<DeviceClaim> devices;

  bool operator==(const Owner&) const = default;
};

Owner decode_owner(Json object, const Kind& kind);
// One for each of its roles.
std::vector<Json> find_pod_templates(Json object, const Kind& kind);

// Annotations and labels as one, the annotation winning.
Labels decode_keys(Json metadata);

// The order that `kind`'s rules give for an object or pod with these keys.
Staging::Order staging_by_keys(const Kind& kind, const Labels& keys);

}  // namespace weft
