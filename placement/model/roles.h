// A gang is a tree of roles, each with its own minimum and its own topology. Every member carries
// the roles above it, so the tree needs no object of its own.
#pragma once

#include <compare>
#include <string>
#include <vector>

namespace weft {

// The name of a network topology level, as a pod gave it. `key` is the key that named it, for the
// error message if no such level exists.
struct LevelName {
  std::string name;
  std::string key;

  explicit operator bool() const { return !name.empty(); }
  bool operator==(const LevelName& other) const { return name == other.name; }
  std::strong_ordering operator<=>(const LevelName& other) const { return name <=> other.name; }
};

// A role is complete when it meets both of its minimums. It starts complete or not at all.
struct Role {
  std::string name;  // It is unique among the sub-roles of one role.
  int minimum = 0;   // How many members it needs, with those of its sub-roles.
  // How many sub-roles must be complete. One that has no minimum does not count.
  int min_sub_roles = 0;
  // The names of the sub-roles that count, if it needs them all. Messages name one that is missing.
  std::vector<std::string> sub_roles;
  LevelName required;
  LevelName preferred;
  std::string domain_group;  // Sibling roles that have the same value share one domain.

  bool has_minimum() const { return minimum > 0 || min_sub_roles > 0; }
  bool has_topology() const { return required || preferred; }
  bool operator==(const Role&) const = default;
};

// From the gang itself down to the member's own role. Of the first, only the sub-roles are read. It
// is empty for a member that has no role.
using RolePath = std::vector<Role>;

}  // namespace weft
