#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/support/builders.h"
#include "tests/support/world.h"

namespace weft {

inline int bound_in(const World& world, const std::string& gang) {
  return static_cast<int>(std::ranges::count_if(world.pods(), [&](const auto& entry) {
    return entry.second.membership.gang == gang && !entry.second.node.empty() &&
           !entry.second.finished;
  }));
}

struct Gangs : testing::Test, World {
  // Members g0, g1 and so on.
  void add_gang(int count, int gpus, int minimum = 0) {
    for (int rank = 0; rank < count; ++rank) add(member(rank, gpus, minimum > 0 ? minimum : count));
  }
  static MakePod member(int rank, int gpus, int minimum, const std::string& suffix = "") {
    return MakePod('g' + std::to_string(rank) + suffix, gpus)
        .in_gang("g", minimum, rank)
        .controlled();
  }
  int bound() const { return bound_in(*this, "g"); }
};

}  // namespace weft
