// Which members of a running gang it can lose and still meet its minimums.
#pragma once

#include <span>
#include <vector>

#include "placement/state/gang.h"

namespace weft {

// Lists them from the last rank. The members of one item go together or not at all, and the gang
// can lose every item at once. A gang that started in stages needs all its members.
std::vector<std::vector<Pod*>> list_elastic(const Gang& gang);

// Whether the other running members meet the gang's minimums.
bool can_do_without(const Gang& gang, std::span<Pod* const> members);

// Whether the bound members that are not known to be evicted are too few, for the gang or for a
// role of it that runs.
bool is_below_minimum(const Gang& gang);

}  // namespace weft
