// What the administrators have set, merged and checked.
#pragma once

#include <memory>
#include <vector>

#include "base/time.h"
#include "placement/rules.h"
#include "topology/topology.h"

namespace weft {

// The topology of matching nodes that state none themselves.
struct Profile {
  Labels selector;
  std::shared_ptr<const Topology> topology;
};

struct Settings {
  Labels node_selector;
  std::vector<Profile> profiles;  // The first match applies.
  std::vector<Level> levels;      // Widest first. None: found from well-known labels.
  Duration restart_hold = 2min;
  bool evictions = true;
};

}  // namespace weft
