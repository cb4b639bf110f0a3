#pragma once

#include <string_view>

#include "base/json.h"
#include "placement/model/pod_spec.h"

namespace weft {

// A bad value under one of weft's keys is no error: the PodSpec carries the reason instead.
// codec/workloads/membership.h completes it.
PodSpec decode_pod(Json pod, std::string_view scheduler_name);

// What Kubernetes itself reads from a pod or a pod template.
Request decode_request(Json pod);

}  // namespace weft
