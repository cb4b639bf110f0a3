// The administrators' settings, after merging and validation.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/time.h"
#include "placement/model/rules.h"
#include "placement/model/window.h"
#include "quota/queue_tree.h"
#include "topology/topology.h"

namespace weft {

// The GPU topology for nodes that match the selector and publish no topology themselves.
struct Profile {
  Labels selector;
  std::shared_ptr<const Topology> topology;

  bool operator==(const Profile& other) const {
    return selector == other.selector && *topology == *other.topology;
  }
};

// A limit on the power of the GPUs in use. It applies to each domain of `level`, or only to
// `domain` if that is set.
struct PowerBudget {
  std::string level;
  std::string domain;
  std::int64_t watts = 0;

  bool operator==(const PowerBudget&) const = default;
};

// The power and the price of one GPU of a matching model. An unset field is taken from a later
// matching entry, or from the node's topology.
struct Model {
  std::string match;
  std::optional<std::int64_t> watts;
  std::optional<double> cost_per_hour;

  bool operator==(const Model&) const = default;
};

// Nodes whose MIG layout weft may change.
struct MigPool {
  Labels selector;
  Duration cooldown = 10min;  // The minimum time between two MIG reconfigurations of one node.

  bool operator==(const MigPool&) const = default;
};

// A waiting workload that goes first in its queue.
struct Expedited {
  std::string ns;
  std::string name;  // That of the gang, or of the lone pod.
  bool is_gang = false;
  Time created_by = kNever;  // A workload of that name that is created later is not meant.
  Time until;

  bool operator==(const Expedited&) const = default;
};

using Steps = std::int64_t;

// No setting changes these. Tests do, so that a small cluster takes a large one's paths.
struct WorkLimits {
  Steps steps_per_round = 100'000;
  // With more running pods than this, victims are first sought on a shortlist of nodes.
  std::int64_t pods_searched_in_full = 128;

  // So many gangs are taken at once from those that a round has deferred. A round can also look at
  // so many without regard to the cost.
  std::size_t many_gangs = 64;
  // The more gangs wait, the less often each is reviewed.
  Duration review_delay_per_gang = 20ms;

  bool operator==(const WorkLimits&) const = default;
};

struct AutoscalerSettings {
  std::optional<bool> is_enabled;  // If it is not set, weft looks for signs of an autoscaler.
  std::string provisioning_class;

  bool is_expected() const { return is_enabled.value_or(!provisioning_class.empty()); }
  bool operator==(const AutoscalerSettings&) const = default;
};

struct Settings {
  Labels node_selector;
  std::vector<Profile> profiles;  // The first match applies.
  // Widest first. If empty, the levels are detected from well-known node labels.
  std::vector<Level> levels;
  Duration restart_hold = 2min;
  bool evictions = true;
  bool restarts_broken_gangs = true;
  std::optional<Duration> start_timeout;
  AutoscalerSettings autoscaler;
  std::shared_ptr<const QueueTree> queues = std::make_shared<QueueTree>();
  Duration usage_half_life = 24h;
  Duration reservation_timeout = 1h;
  Duration max_wait = 12h;
  Duration reservation_horizon = 48h;
  std::vector<PowerBudget> power;
  std::vector<Model> models;
  std::vector<MigPool> mig_pools;
  std::vector<Window> windows;
  std::vector<Expedited> expedited;  // In the order in which they go.

  // The ConfigMaps that get a warning Event if the queues or the power budgets do not suit the
  // nodes.
  ObjectRef queues_source;
  ObjectRef power_source;
  // The same for other settings, by key ("levels") or by key and position ("profiles/0").
  std::map<std::string, ObjectRef, std::less<>> sources;

  WorkLimits work_limits;

  bool operator==(const Settings&) const = default;  // The queues are compared by address.
};

inline bool have_same_effect(const Settings& one, Settings other) {
  if (*one.queues == *other.queues) other.queues = one.queues;
  return one == other;
}

}  // namespace weft
