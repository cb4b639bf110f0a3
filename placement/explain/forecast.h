// What a gang that waits can expect.
#pragma once

#include <vector>

#include "placement/state/gang.h"

namespace weft {

struct Forecast {
  Refusal why;
  // From 1. A gang that no amount of waiting would start is not in line, and has 0.
  int place_in_line = 0;
  int length_of_line = 0;

  // The pods that have to go first, and when the last of them must be gone.
  std::vector<const Pod*> blockers;
  Time capacity_by = kNever;
  bool is_promised = false;  // That room is reserved or being cleared for it.
};

}  // namespace weft
