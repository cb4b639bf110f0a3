// Sends Events about problems that no decision causes: failed GPUs, invalid topologies, and
// settings that do not match the cluster. Each problem is reported once.
#pragma once

#include <map>
#include <string>

#include "placement/explain/unmatched_settings.h"
#include "placement/search/power.h"
#include "placement/state/outbox.h"
#include "placement/state/state.h"

namespace weft {

class Warnings {
 public:
  Warnings(const State& state, PowerGrid& grid, Outbox& outbox)
      : state_(state), grid_(grid), outbox_(outbox) {}

  // For a pod that has an allocation.
  void check_gpus(Pod& pod);
  void check_topology(const Node& node);
  void forget_node(const std::string& uid) { topology_problems_.erase(uid); }
  // Call this after the nodes or the settings have changed.
  void check_settings();
  // What the last such call found. `weft check` prints these.
  std::span<const SettingsProblem> problems() const { return settings_problems_; }

 private:
  const State& state_;
  PowerGrid& grid_;
  Outbox& outbox_;

  std::map<std::string, std::string> topology_problems_;  // By the node's UID.
  std::vector<SettingsProblem> settings_problems_;
  std::vector<SettingsProblem> unmatched_;
  std::optional<Stamp> unmatched_at_;  // The last change of topology that `unmatched_` reflects.
};

}  // namespace weft
