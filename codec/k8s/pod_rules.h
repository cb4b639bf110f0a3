#pragma once

#include "base/json.h"
#include "placement/model/pod_rules.h"

namespace weft {

// Decodes a pod's affinity and anti-affinity to other pods, and its topology spread constraints.
PodRules decode_pod_rules(Json pod);

}  // namespace weft
