#pragma once

#include "base/json.h"
#include "placement/model/request.h"

namespace weft {

// The resources and host ports that Kubernetes counts a pod as taking: the peak over its life, with
// init containers, sidecars, pod-level requests, overhead and resizes in progress.
Request decode_effective_request(Json pod);

}  // namespace weft
