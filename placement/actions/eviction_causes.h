// What the victim of a preemption is told. `lead` is the member that stores the gang's preemption.
#pragma once

#include "placement/state/state.h"

namespace weft {

EvictionCause describe_preemption(const Pod& victim, const Gang& gang, const Pod& lead,
                                  const QueueTree& tree);

// `node` is where the victim's replacement has its place.
EvictionCause describe_move(const Gang& gang, const Pod& lead, const std::string& node);

}  // namespace weft
