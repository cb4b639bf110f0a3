// How far apart the replicas of an inference service go. They spread until the loss of one domain
// takes no more than about a third of them. Beyond that they are packed like other pods, so that a
// service of small replicas does not break into every node.
#pragma once

#include <algorithm>
#include <bit>

namespace weft {

// How many replicas a domain may have, when one more joins `replicas`. It rises in powers of two,
// since each change makes the planner rank the nodes anew.
inline int share_of_a_domain(int replicas) {
  constexpr int kDomains = 3;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(replicas / kDomains + 1)));
}

// By how many a domain would exceed its share with one more replica. Fewer is better.
inline int count_excess_replicas(int replicas_there, int share) {
  return std::max(replicas_there + 1 - share, 0);
}

}  // namespace weft
