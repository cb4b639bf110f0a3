// Finds the settings that are valid but match no node, which is how a misspelt label shows.
#pragma once

#include <string>
#include <vector>

#include "placement/cluster/cluster.h"

namespace weft {

struct SettingsProblem {
  ObjectRef source;  // The ConfigMap or file that has the setting.
  std::string text;
  std::string reason = "IgnoredSettings";  // That of its Event.
};

// The result depends only on the settings, and on the nodes' labels and cards.
std::vector<SettingsProblem> find_unmatched_settings(const Cluster& cluster);

}  // namespace weft
