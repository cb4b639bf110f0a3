// Checks the settings' windows against the nodes and the queues.
#pragma once

#include <string>
#include <vector>

#include "placement/cluster/cluster.h"

namespace weft {

struct WindowProblem {
  ObjectRef source;
  std::string text;  // It begins with the window's document, line and name.
};

// Finds the windows that match no node, name an unknown queue or level, or book more GPUs than the
// nodes have or the queue's limit allows. Windows that have ended are ignored.
std::vector<WindowProblem> find_window_problems(const Settings& settings, const Cluster& cluster,
                                                Time now);

}  // namespace weft
