// What a pod's PersistentVolumeClaims say about where and when it can start.
#pragma once

#include "codec/workloads/references.h"

namespace weft {

// Adds the node affinity of the bound volumes, and makes a pending pod wait for claims that are not
// usable, since kube-scheduler would reject it on every node. If weft may not list a kind, it
// leaves that check to kube-scheduler.
void add_volumes(PodSpec& pod, const PodHints& hints, const FindOwner& find);

}  // namespace weft
