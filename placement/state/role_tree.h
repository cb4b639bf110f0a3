// Counts the members of one stage of a gang by role. It describes the members as they were when it
// was made, and points into their specs.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "placement/state/pod.h"

namespace weft {

class RoleTree {
 public:
  using Index = std::size_t;
  static constexpr Index kGang = 0;

  enum class Standing : std::uint8_t {
    absent,
    available,  // It could be placed.
    holding,    // It has capacity, and is not bound yet.
    present,
  };

  // A role's index is greater than its parent's.
  struct Entry {
    const Role* role = nullptr;
    int minimum = 0;
    Index parent = kGang;
    std::vector<Index> children;
    // These two leave out the members of its sub-roles.
    std::vector<Pod*> available;
    std::vector<Pod*> placed;
    // These include them.
    int present = 0;
    int count = 0;      // The members that are present or holding.
    int shortfall = 0;  // The fewest more members with which it could be complete.

    bool has_minimum() const { return minimum > 0 || role->min_sub_roles > 0; }
  };

  // `minimum` is the gang's own. Roles and members keep the order of `members`.
  RoleTree(std::span<Pod* const> members, int minimum,
           const std::function<Standing(const Pod&)>& standing_of);

  const Entry& operator[](Index index) const { return entries_[index]; }
  std::size_t size() const { return entries_.size(); }
  int shortfall() const { return entries_[kGang].shortfall; }
  // Whether some role has members that hold capacity, and none that is present. That role is about
  // to start.
  bool has_starting_role() const;
  bool is_starting(Index index) const {
    return entries_[index].has_minimum() && entries_[index].present == 0 &&
           entries_[index].count > 0;
  }

  bool has_its_sub_roles(Index index) const {
    return count_complete_children(index) >= entries_[index].role->min_sub_roles;
  }
  // Whether the gang, or some role that has started, is below its minimum.
  bool has_broken_role() const;

  // Each role's shortfall if the available members were placed too.
  std::vector<int> list_shortfalls_at_best() const;
  // "2 members in role decode, and has 1 so far". The gang must have a shortfall.
  std::string describe_shortfall() const;

  // The placed members of the roles that are below their minimums, or all if the gang is.
  std::set<const Pod*> list_in_short_roles() const;
  // The placed members that the gang's minimums can do without, all at once, from the last. A role
  // that is complete only with all its members is one item.
  std::vector<std::vector<Pod*>> list_surplus() const;

 private:
  void add_up();
  std::vector<int> list_shortfalls(bool counts_available) const;
  int count_complete_children(Index index) const;
  std::string name_of(Index index) const;
  void collect_placed(Index index, std::vector<Pod*>& members) const;

  std::vector<Entry> entries_;
};

// Whether some role of these members has a minimum of its own.
bool has_role_minimums(std::span<Pod* const> members);

}  // namespace weft
