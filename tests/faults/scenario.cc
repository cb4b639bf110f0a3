#include "tests/faults/scenario.h"

namespace weft {
namespace {

std::vector<audit::Node> draw_nodes(Random& random, bool has_pools) {
  std::vector<audit::Node> pools{{kGpusOnANode, kGpuModels[0], "x"}};
  if (has_pools) pools.push_back({kGpusOnANode, kGpuModels[1], "y"});
  if (has_pools && one_in(random, 2)) {
    pools.push_back({kGpusOnANode, pick_from(random, kGpuModels), "z"});
  }
  std::vector<audit::Node> nodes;
  for (int i = pick(random, 4, 6); i > 0; --i) {
    nodes.push_back(pick_from(random, pools));
    nodes.back().rack = std::to_string(i % 2);
  }
  return nodes;
}

// The times are so short that restarts happen amid the faults.
void draw_restarts(Random& random, Settings& settings) {
  if (!one_in(random, 3)) settings.restart_hold = 4s * pick(random, 1, 5);
  if (one_in(random, 2)) settings.start_timeout = 3s * pick(random, 1, 10);
  settings.restarts_broken_gangs = !one_in(random, 4);
  settings.evictions = !one_in(random, 16);
}

}  // namespace

Scenario::Scenario(Random& random, bool has_idle_jobs) {
  for (std::size_t trait = 0; trait < kTraits; ++trait) traits[trait] = !one_in(random, 4);
  has_one_queue = one_in(random, 6);
  nodes = draw_nodes(random, has(several_pools));
  if (has_idle_jobs) {
    idle = {2s * pick(random, 1, 4),
            one_in(random, 2) ? IdlePolicy::Action::evict : IdlePolicy::Action::evict_first};
  }
  RandomQueues drawn(random, {.leaves = has_one_queue ? 1 : pick(random, 3, 4),
                              .is_nested = has(nested_queues),
                              .names_models = has(several_pools),
                              .idle = idle});
  queues = std::move(drawn.queues);
  leaves = std::move(drawn.leaves);
  settings = std::move(drawn.settings);

  if (has(rack_level)) settings.levels = {{"rack", "rack"}};
  is_impatient = one_in(random, 2);
  if (is_impatient) {
    settings.reservation_timeout = 5s * pick(random, 1, 6);
    settings.max_wait = 30s * pick(random, 1, 4);
    settings.reservation_horizon = 1min * pick(random, 2, 3);
  } else if (one_in(random, 5)) {
    settings.reservation_timeout = 0s;
  }
  has_gated_pods = one_in(random, 4);
  // The small cluster then takes a large one's paths: shortlists, and rounds that stop and resume.
  if (one_in(random, 3)) settings.work_limits.pods_searched_in_full = 0;
  if (one_in(random, 4)) {
    settings.work_limits.steps_per_round = pick(random, 1, 3000);
    settings.work_limits.many_gangs = 2;
  }
  if (has(restarts)) draw_restarts(random, settings);
  has_few_gangs = has(restarts) && one_in(random, 3);
  has_claims = one_in(random, 5);
}

}  // namespace weft
