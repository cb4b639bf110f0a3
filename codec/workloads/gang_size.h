// Works out what a gang member starts with: its stage, that stage's minimum and roles, and the
// members that will be created later.
#pragma once

#include "codec/workloads/gang_keys.h"
#include "codec/workloads/references.h"

namespace weft {

// What is known about a pod and its owners.
struct MemberContext {
  const PodHints& hints;
  const GangKeys& keys;
  const GangSources& sources;
  const PodSet* pod_set = nullptr;  // The pod's own, if its owner shows that.
  std::string role;                 // The name of that pod set, as the pod gives it.
  Staging::Order order = Staging::together;
  Request request;  // The pod's, without its volumes' node affinity.
};

// The pod must have its gang, its rank and its layout. Throws BadInput.
void read_gang_size(PodSpec& pod, const MemberContext& context, Ownership& ownership);

}  // namespace weft
