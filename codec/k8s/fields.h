// Fields that several kinds of Kubernetes object share.
#pragma once

#include <initializer_list>

#include "base/json.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

Labels decode_labels(Json labels);

// The API server sends a quantity as a string, but a manifest may have a bare number.
std::string quantity_text(Json quantity);
// Decodes a ResourceList. Only `vendor`'s GPUs count as GPUs. Another vendor's are treated as an
// ordinary extended resource.
Resources decode_resources(Json list, GpuVendor vendor);
// Returns zero if the quantity is absent.
std::int64_t decode_amount(Json quantity);
// The same in thousandths, for the capacities of devices. The cap lets hundreds be added up.
inline constexpr std::int64_t kMaxThousandths = std::int64_t{1} << 55;
std::int64_t decode_thousandths(Json quantity);

// The name of the object's first field that is not among `known`, or "".
std::string_view find_unknown_field(Json object, std::initializer_list<std::string_view> known);

std::vector<Requirement> decode_label_selector(Json selector);
NodeTerm decode_node_term(Json term);
NodeSelector decode_node_selector(Json selector);

}  // namespace weft
