#pragma once

#include "placement/explain/reasons.h"
#include "placement/search/planner.h"

namespace weft {

// What the nodes lack for a gang or a lone pod that does not fit.
Refusal explain_placement(const Planner& planner, const GangAsk& gang);

}  // namespace weft
