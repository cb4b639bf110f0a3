// What a storm's seed decides before anything happens: the pools, the queues, the settings, and the
// kinds of job that people submit.
#pragma once

#include <bitset>

#include "tests/support/random_queues.h"

namespace weft {

inline constexpr int kGpusOnANode = 4;

struct Scenario {
  // Each seed draws its own subset, since one trait can hide the bugs that another would show.
  enum Trait : std::uint8_t {
    several_pools,  // With a GPU model each, and guarantees and limits by model.
    nested_queues,
    placement_rules,  // Anti-affinity by host, and spread over racks.
    services,
    scavengers,
    refused_pods,   // kube-scheduler rejects them on every node.
    long_runtimes,  // Hours or weeks, so that they outlast the storm.
    roles,
    scaling,
    suspensions,
    restarts,  // A short restartHold, a startTimeout, and gangs that ask to leave a failed GPU.
    movable_pods,
    rack_level,  // The racks are a level of the network, and some gangs have a topology-wait.
    kTraits
  };

  Scenario(Random& random, bool has_idle_jobs);

  bool has(Trait trait) const { return traits[trait]; }

  std::bitset<kTraits> traits;
  bool has_one_queue = false;   // And one priority, so that only scavengers are evicted.
  bool is_impatient = false;    // Reservations lapse and become firm within minutes.
  bool has_gated_pods = false;  // Every other pod has weft's scheduling gate.
  // It runs a few gangs and little else, and the faults aim at them. So a gang has room to move.
  bool has_few_gangs = false;
  bool has_claims = false;         // Every node offers its GPUs through DRA alone.
  std::optional<IdlePolicy> idle;  // Every queue has this one.
  std::vector<audit::Node> nodes;
  audit::Queues queues;
  std::vector<std::string> leaves;  // The queues that jobs are submitted to.
  Settings settings;
};

}  // namespace weft
