#pragma once

#include <string_view>

#include "base/json.h"
#include "placement/model/pod_spec.h"

namespace weft {

// Does not throw for a bad value under one of weft's keys. The reason goes in `PodSpec::invalid`.
// resolve_membership, in codec/workloads/membership.h, fills in the rest of the PodSpec.
PodSpec decode_pod(Json pod, std::string_view scheduler_name);

// Decodes the standard Kubernetes resources and node constraints of a pod or a pod template,
// without weft's own keys.
Request decode_request(Json pod);

}  // namespace weft
