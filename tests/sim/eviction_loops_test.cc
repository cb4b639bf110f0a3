// Queues that reclaim from each other, with victims that come back at once. The simulator throws if
// evictions go on though no job comes or ends.

#include <gtest/gtest.h>

#include "tests/sim/simulation.h"
#include "tests/support/seeds.h"
#include "tests/support/topologies.h"

namespace weft::sim {
namespace {

constexpr auto kHeader = "job_id,submission_time,duration,num_gpu,queue,priority,gpu_spec\n";
constexpr std::array kModels = {"H100", "A100"};

std::string draw_settings(Random& random, int queues, int node_size, bool has_models) {
  const bool is_nested = one_in(random, 3);
  std::string text = is_nested ? "queues:\n- {name: parent}\n" : "queues:\n";
  for (int queue = 0; queue < queues; ++queue) {
    text += fmt::format("- {{name: q{}, guaranteed: {{gpu{}: {}}}{}}}\n", queue,
                        has_models && one_in(random, 3) ? "/H100" : "",
                        pick(random, 1, node_size * 3 / 2),
                        is_nested && queue < 2 ? ", parent: parent" : "");
  }
  return text;
}

// A few queues with jobs of several priorities, on nodes that cannot meet all the guarantees.
Files draw_contest(unsigned seed) {
  Random random(seed);
  const bool has_models = one_in(random, 2);
  const int node_size = one_in(random, 2) ? 8 : 4;
  const int queues = pick(random, 2, 4);
  Files files{"sn,gpu,model\n", kHeader, draw_settings(random, queues, node_size, has_models)};
  for (int node = pick(random, 2, 4); node > 0; --node) {
    files.nodes += fmt::format("n{},{},{}\n", node, one_in(random, 3) ? node_size / 2 : node_size,
                               has_models ? pick_from(random, kModels) : "H100");
  }
  for (int job = pick(random, 6, 20); job > 0; --job) {
    const int gpus =
        node_size == 8 && one_in(random, 10) ? pick(random, 9, 16) : pick(random, 1, node_size);
    files.jobs += fmt::format("j{},{},{},{},q{},{},{}\n", job, 10 * pick(random, 0, 20),
                              100 * pick(random, 1, 10), gpus, pick(random, 0, queues - 1),
                              pick(random, 0, 2),
                              has_models && one_in(random, 2) ? pick_from(random, kModels) : "");
  }
  return files;
}

TEST(EvictionLoops, RandomContestsComeToRest) {
  Seeds seeds(300);
  // These have a preemptor that another queue would reclaim.
  seeds.insert(seeds.end(), {489, 1066, 1862, 2173, 2911});
  std::size_t evictions = 0;
  for (const unsigned seed : seeds) {
    const Files files = draw_contest(seed);

    EXPECT_NO_THROW(evictions += static_cast<std::size_t>(files.summary().evictions))
        << "seed " << seed << '\n'
        << files.nodes << files.settings << files.jobs;
  }
  RecordProperty("evictions", static_cast<int>(evictions));
  EXPECT_GE(evictions, seeds.size());
}

TEST(EvictionLoops, TwoQueuesThatEvictTheirOwnPodsToReclaimComeToRest) {
  const Files files{
      "sn,gpu,model\nh1,8,H100\nh2,8,H100\na,2,A100",
      std::string(kHeader) +
          "scarce,0,1000,2,q0,1,A100\nany,0,1000,4,q0,1,H100\nlow,0,1000,4,q0,0,H100\n"
          "own,0,1000,2,q1,1,H100\nrival,10,1000,1,q1,2,A100",
      "queues: [{name: q0, guaranteed: {gpu: 8}}, {name: q1, guaranteed: {gpu: 2}}]"};
  EXPECT_EQ(files.summary().evictions, 0);
}

}  // namespace
}  // namespace weft::sim
