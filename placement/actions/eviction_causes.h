// What the victim of a preemption is told. `lead` is the member that stores the gang's preemption.
#pragma once

#include "placement/state/state.h"

namespace weft {

// `preemptor` describes the gang that gets the capacity, and is empty if there is none.
EvictionCause describe_idle_eviction(const Pod& victim, std::string_view preemptor,
                                     const QueueTree& tree);

EvictionCause describe_preemption(const Pod& victim, const Gang& gang, const Pod& lead,
                                  const QueueTree& tree);

// `node` is where the victim's replacement has its place.
EvictionCause describe_move(const Gang& gang, const Pod& lead, const std::string& node);

}  // namespace weft
