// Works out a gang member's roles: from its PodGroup, else from its owner's pod sets, and from its
// own keys where a topology is meant for only a part of the gang.
#pragma once

#include <span>

#include "codec/workloads/references.h"

namespace weft {

// `stage` is the owner's pod sets that start together with the pod, and `own` is the pod's, if that
// is known. `minimum` is that of the whole job. Throws BadInput.
RolePath find_roles_with_minimums(const GangSources& sources, const Labels& keys,
                                  std::span<const PodSet* const> stage, const PodSet* own,
                                  int minimum);

// What a member, or one that will be created later, is within its owner.
struct MemberPlace {
  std::string pod_set;
  std::int64_t index = 0;  // Within the pod set.
  int size = 0;            // Of a LeaderWorkerSet's group.
};

// Moves what applies to only a part of the gang from `layout` to the member's roles. That is a
// topology that Kueue scopes to a pod set, a LeaderWorkerSet's subgroup, and the segments of a role
// that has a topology.
void scope_topology(const Labels& keys, const MemberPlace& place, Layout& layout, RolePath& path);

}  // namespace weft
