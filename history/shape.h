// How a record describes what a pod asks for, and the terms of its Binding.
#pragma once

#include <proto/history.pb.h>

#include "placement/model/pod_report.h"

namespace weft {

v1::PodShape describe_shape(const PodReport::Subject& pod, bool is_bound);
// The terms of a bound pod, as `describe_shape` was given them.
Terms read_terms(const v1::PodShape& shape, const v1::PodRecord& pod);

}  // namespace weft
