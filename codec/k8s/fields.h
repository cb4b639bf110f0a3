// Fields that several kinds of Kubernetes object share.
#pragma once

#include "base/json.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

Labels decode_labels(Json labels);

// A ResourceList. Only `vendor`'s GPUs count as GPUs; another's are a resource like any other.
Resources decode_resources(Json list, GpuVendor vendor);
// Zero where it is absent.
std::int64_t decode_amount(Json quantity);

Requirement decode_requirement(Json requirement);
std::vector<Requirement> decode_label_selector(Json selector);
NodeTerm decode_node_term(Json term);
NodeSelector decode_node_selector(Json selector);

}  // namespace weft
