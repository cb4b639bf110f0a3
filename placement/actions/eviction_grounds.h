// The grounds on which a gang may evict: a reclaim within some queue's guarantee, or its priority
// in its own queue.
#pragma once

#include <vector>

#include "placement/state/state.h"

namespace weft {

// Each ground is the scope of a victim search, judged by the accounts as they stand. Those that
// spare the gang's own queue come first.
std::vector<QuotaScope> list_grounds(State& state, const Gang& gang, const Amounts& demand);

}  // namespace weft
