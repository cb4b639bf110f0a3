// A pod of the demo's workload, as a manifest and in words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "demo/manifest.h"

namespace weft::sim {

inline constexpr std::string_view kDemoRackLabel = "network.topology.nvidia.com/leaf";

// Each pod of whole GPUs selects either a model or the first scene's nodes. So no pod could use a
// node that a later scene adds, and a replay of the history on all the nodes gives the same
// placements.
inline constexpr std::string_view kDemoSceneLabel = "sim.weft.scheduler/scene";

struct DemoPod {
  std::string name;
  int gpus = 0;
  std::string locality;
  std::string product;
  std::string rack;
  std::optional<Duration> runs_for;
  bool in_gang = false;  // The pod belongs to a gang of two that requires one rack.
  std::string queue;
  std::string max_runtime;
  std::string part;  // If set, the pod requests `gpus` units of this resource, not whole GPUs.
  bool is_movable_replica = false;
  bool has_claim = false;  // It gets its GPUs through a ResourceClaim of its own name.

  Manifest manifest() const;
  // For example, "4 B200s, queue vision, max-runtime 2h".
  std::string describe_request() const;
};

}  // namespace weft::sim
