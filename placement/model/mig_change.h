// What weft records on a node about the MIG layouts that it has asked for.
#pragma once

#include <map>
#include <string>

#include "base/time.h"

namespace weft {

struct MigChange {
  // The last change. Both are empty once it has failed and the old layout was asked for again.
  std::string from;
  std::string to;
  std::map<std::string, Time> failures;  // When each layout last failed on the node.

  bool is_undone() const { return to.empty() && !failures.empty(); }
  bool operator==(const MigChange&) const = default;
};

}  // namespace weft
