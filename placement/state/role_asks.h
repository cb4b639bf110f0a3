// Turns the roles of a gang's members into the tree that the planner is asked about. That tree has
// only the roles with a topology.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "placement/search/ask.h"

namespace weft {

class RoleAsks {
 public:
  // Returns the index, in GangAsk::roles, of the innermost role of `path` that has a topology.
  std::size_t add(const RolePath& path);

  // Gives the roles to an ask whose members and peers were added. If they all share one role, its
  // topology becomes the gang's, for which the searches are faster and exact.
  void apply_to(GangAsk& ask) &&;

 private:
  std::vector<RoleAsk> roles_;
  std::map<std::string, std::size_t> by_name_;
};

}  // namespace weft
