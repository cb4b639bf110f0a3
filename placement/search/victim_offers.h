// The greedy step of the victim search: it frees capacity for one more member at a time, on the
// node where that is cheapest. Each function returns whether it freed enough.
#pragma once

#include "placement/search/victim_trial.h"

namespace weft {

// Takes victims until the domain has `wanted` more slots for the shape.
bool free_slots(VictimTrial& trial, const Shape& shape, int wanted);

// Takes victims until each shape has a slot for each of its members.
bool free_missing_slots(VictimTrial& trial);

// Slots do not add up for members that spread or repel each other across wide domains, so the
// cheapest may all be in one domain and use up what may be evicted. This frees a slot for each
// member with the earlier ones in place.
bool free_slots_in_order(VictimTrial& trial);

}  // namespace weft
