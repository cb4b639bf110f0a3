// Builds the GangAsk that describes some of a gang's members to the planner. The ask's tree of
// roles has only the roles with a topology, numbered in the order in which they are added.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "placement/search/ask.h"
#include "placement/state/reservations.h"

namespace weft {

class GangAskBuilder {
 public:
  GangAskBuilder(const Gang& gang, const Reservations& reservations, const Layout& layout);

  void add_members(std::span<Pod* const> members);
  // Adds the members that have capacity already, and the gang's member reservations.
  void add_peers();
  // Adds the members that will be created once `creator` has started, and appends their stages.
  void add_future_members(const Pod& creator, std::vector<int>& stages);

  // If all the members share one role, that role's topology becomes the gang's, for which the
  // searches are faster and exact.
  GangAsk finish() &&;

 private:
  std::size_t ordinal_of(const Pod& pod) const;
  // Returns the index, in GangAsk::roles, of the innermost role of `path` that has a topology.
  std::size_t add_role(const RolePath& path);

  const Gang& gang_;
  const PodIndex& pods_;
  const std::span<const Reservation> reserved_;
  std::vector<Rank> ranks_;  // Sorted and distinct.
  std::vector<RoleAsk> roles_;
  std::map<std::string, std::size_t> role_by_name_;
  GangAsk ask_;
};

}  // namespace weft
