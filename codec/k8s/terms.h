// How a pod's Terms (its queue, bind time, runtime limit, cost center and preemptibility) and its
// PreemptionRecord are stored on the pod.
#pragma once

#include "base/json.h"
#include "placement/model/terms.h"
#include "topology/levels.h"

namespace weft {

// These throw BadInput.
Duration parse_runtime(std::string_view text);
std::string parse_cost_center(std::string_view text);

// Encodes the terms as annotations. An annotation that does not apply has an empty value.
Labels encode_terms(const Terms& terms);
// Decodes a bound pod's terms. Only `bound_at` is set if the pod was not bound by weft, or was
// bound by a version of weft that had no queues.
Terms decode_terms(Json pod);
// Whether the pod has the condition that the API server sets with the Binding.
bool is_start_confirmed(Json pod);
// As the pod key `preemptible` spells it. It is empty for the default.
std::string spell_preemptible(const Terms& terms);

// Returns a strategic merge patch of the pod's status that sets the record, or removes it.
std::string encode_preemption_record(std::string_view uid,
                                     const std::optional<PreemptionRecord>& record);
// An unreadable record is decoded as an empty one, which the scheduler then removes from the pod.
std::optional<PreemptionRecord> decode_preemption_record(Json status);

}  // namespace weft
