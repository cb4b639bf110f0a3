// Works out a pod's gang from its own keys and those of the objects that it refers to.
#pragma once

#include "codec/workloads/references.h"

namespace weft {

// Fills in the pod's gang membership, its preference for spot nodes, and its volumes' node
// affinity. A bad value sets `pod.invalid` to a message that names the key.
void resolve_membership(PodSpec& pod, const PodHints& hints, const FindOwner& find);

}  // namespace weft
