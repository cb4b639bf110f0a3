// The last step of the victim search: it reprieves the victims that the gang does not need.
#pragma once

#include "placement/search/victim_trial.h"

namespace weft {

// Takes a placement of the gang, and returns one that needs only the victims that remain.
std::vector<Allocation> reprieve_unneeded(VictimTrial& trial, std::vector<Allocation> placement);

}  // namespace weft
