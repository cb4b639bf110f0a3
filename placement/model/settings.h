// What the administrators have set, merged and checked.
#pragma once

#include <memory>
#include <vector>

#include "base/time.h"
#include "placement/model/rules.h"
#include "quota/queue_tree.h"
#include "topology/topology.h"

namespace weft {

// The topology of matching nodes that state none themselves.
struct Profile {
  Labels selector;
  std::shared_ptr<const Topology> topology;
};

// For the GPUs in use in each domain of a level, or in the one that is named.
struct PowerBudget {
  std::string level;
  std::string domain;
  std::int64_t watts = 0;
};

// For one GPU. What is not said here comes from a later match, or the node's topology.
struct Model {
  std::string match;
  std::optional<std::int64_t> watts;
  std::optional<double> cost_per_hour;
};

// Nodes whose MIG layout weft may change.
struct MigPool {
  Labels selector;
  Duration cooldown = 10min;  // Between two cuts of one node.
};

struct ObjectRef {
  std::string ns;
  std::string name;
  std::string uid;
};

struct Settings {
  Labels node_selector;
  std::vector<Profile> profiles;  // The first match applies.
  std::vector<Level> levels;      // Widest first. None: found from well-known labels.
  Duration restart_hold = 2min;
  bool evictions = true;
  std::shared_ptr<const QueueTree> queues = std::make_shared<QueueTree>();
  Duration usage_half_life = 24h;
  Duration reservation_timeout = 1h;
  std::vector<PowerBudget> power;
  std::vector<Model> models;
  std::vector<MigPool> mig_pools;

  // The ConfigMaps to warn about how these suit the nodes.
  ObjectRef queues_source;
  ObjectRef power_source;
};

}  // namespace weft
