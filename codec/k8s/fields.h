// Fields that several kinds of Kubernetes object share.
#pragma once

#include "base/json.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

Labels decode_labels(Json labels);

// Decodes a ResourceList. Only `vendor`'s GPUs count as GPUs. Another vendor's are treated as an
// ordinary extended resource.
Resources decode_resources(Json list, GpuVendor vendor);
// Returns zero if the quantity is absent.
std::int64_t decode_amount(Json quantity);

Requirement decode_requirement(Json requirement);
std::vector<Requirement> decode_label_selector(Json selector);
NodeTerm decode_node_term(Json term);
NodeSelector decode_node_selector(Json selector);

}  // namespace weft
