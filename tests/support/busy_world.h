// A World with shorthands for many nodes and pods.
#pragma once

#include "tests/support/builders.h"
#include "tests/support/world.h"

namespace weft {

struct BusyWorld : World {
  // n1, n2 and so on, in racks r0, r1 and so on.
  void add_nodes(int count, int gpus, int in_a_rack = 1000) {
    for (int i = 0; i < count; ++i) {
      add(MakeNode("n" + std::to_string(i + 1), gpus)
              .label("rack", "r" + std::to_string(i / in_a_rack))
              .label("name", "n" + std::to_string(i + 1)));
    }
  }

  // Copies named NAME0, NAME1 and so on, which then have a second to start.
  void start(int count, const PodSpec& like) {
    for (int i = 0; i < count; ++i) {
      PodSpec pod = like;
      pod.ref.uid = pod.ref.name += std::to_string(i);
      pod.membership.rank.index = i;
      add(pod);
    }
    run();
  }

  int count_bound(const std::string& prefix) const {
    return static_cast<int>(std::ranges::count_if(pods(), [&](const auto& each) {
      return each.first.starts_with(prefix) && !each.second.node.empty();
    }));
  }
};

}  // namespace weft
