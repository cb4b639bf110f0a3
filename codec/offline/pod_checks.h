// Checks of the pods in manifests, which no API server has validated.
#pragma once

#include <cstddef>

#include "base/json.h"
#include "placement/model/pod_spec.h"

namespace weft {

// Throws BadInput if the API server would reject the containers or the annotations of this pod or
// pod template.
void check_pod_template(Json pod);

// The number of the pod's labels and rules. Each takes far more memory once decoded than as text,
// so the caller limits their total.
std::size_t count_labels_and_rules(const PodSpec& pod);

}  // namespace weft
