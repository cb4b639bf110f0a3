// A pod's terms, and the claim on room, as they are kept on the pod.
#pragma once

#include "base/json.h"
#include "placement/model/terms.h"
#include "topology/levels.h"

namespace weft {

// These throw BadInput.
Duration parse_runtime(std::string_view text);
std::string parse_cost_center(std::string_view text);

// As annotations. Those that do not apply are empty.
Labels encode_terms(const Terms& terms);
// Of a bound pod. One that weft did not bind, or bound before it had queues, has only its time.
Terms decode_terms(Json pod);

// A strategic merge patch of the pod's status.
std::string encode_preemption_record(std::string_view uid,
                                     const std::optional<PreemptionRecord>& record);
// One that cannot be read is an empty claim, which is then removed.
std::optional<PreemptionRecord> decode_preemption_record(Json status);

}  // namespace weft
