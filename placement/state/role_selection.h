// Chooses which of a gang's available members to place next, so that every role starts complete and
// no role's surplus stands in for another's minimum. Each list of members is in order of rank.
#pragma once

#include <vector>

#include "placement/state/role_tree.h"

namespace weft {

// Lists up to `limit` different ways to complete the roles that are about to start, and with
// `starts_gang` the gang itself. The first way prefers the earliest roles and ranks. A way is empty
// if nothing is lacking.
std::vector<std::vector<Pod*>> list_completions(const RoleTree& tree, bool starts_gang,
                                                std::size_t limit);

// Members that can join a gang that has started.
struct Addition {
  std::vector<Pod*> members;
  bool is_whole = false;  // They start a role together. Otherwise they are alike, and join singly.
};

// While the gang is below its minimum, this lists only what brings it nearer to that.
std::vector<Addition> list_additions(const RoleTree& tree);

}  // namespace weft
