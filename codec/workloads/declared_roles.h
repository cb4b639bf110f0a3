// The tree of roles that a PodGroup declares, and which of them a pod has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "codec/workloads/conventions.h"
#include "placement/model/roles.h"

namespace weft {

struct DeclaredRole {
  Role role;
  std::size_t parent = 0;
  std::string field;  // Its path in the object, for messages.
  // It selects the role's own members, by their labels and annotations.
  std::optional<std::vector<Requirement>> selector;
  // If it has keys, there is one such role for each combination of their values.
  std::vector<std::string> split_by;
  bool is_pod_set = false;  // It is named after one of the pod sets of the pods' owner.

  bool operator==(const DeclaredRole&) const = default;
};

struct DeclaredRoles {
  // It is empty if the object has no roles. Otherwise the first is the gang itself.
  std::vector<DeclaredRole> roles;
  int least_members = 0;  // The fewest with which the gang can be complete.
  // If this is set, it is the key by which every pod must name a role.
  std::string required_key;

  // Throws BadInput if the pod must have a role and has none.
  RolePath path_of(const Labels& keys) const;
  bool operator==(const DeclaredRoles&) const = default;
};

// Throws BadInput, naming the field, for a cycle, an unknown role or impossible minimums.
DeclaredRoles decode_roles(Json object, const Kind& kind);

// Makes `parent` need its sub-role of that name, besides those that it needs already.
void require_sub_role(Role& parent, const std::string& name);

}  // namespace weft
