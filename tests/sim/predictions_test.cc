// What predicted runtimes change about the order of jobs, and the estimates that they give.
#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

constexpr const char* kWithUsers =
    "job_id,submission_time,duration,num_gpu,max_runtime,user,priority,pod_keys\n";
constexpr const char* kShortestFirst =
    "maxWait: 1h\nqueues: [{name: all, order: shortest-first}, {name: default, parent: all}]";

// The jobs that were submitted from 1000 s on, in the order of their starts.
std::string order_of_starts(const std::string& rows, const std::string& settings = kShortestFirst) {
  const Scenario scenario = Files{.jobs = kWithUsers + rows, .settings = settings}.read();
  std::string order;
  for (const Run& run : simulate(scenario, Policy::weft).runs) {
    EXPECT_FALSE(run.evicted);
    const Job& job = scenario.jobs[run.job];
    if (job.submitted >= 1000s) order += job.name;
  }
  return order;
}

TEST(ShortestFirst, GoesByPredictedGpuTime) {
  // The owner "quick" has had a short job, and "slow" a long one. Then the node is busy.
  const std::string past = "q,0,10,8,,quick,,\ns,0,500,8,,slow,,\nbusy,900,300,8,,other,,\n";
  const std::map<std::string, std::string> orders = {
      {"a,1000,9,8,,slow,,\nb,1001,9,8,,quick,,\n", "ba"},
      {"a,1000,9,8,,quick,,\nb,1001,9,8,,quick,,\n", "ab"},
      {"a,1000,9,8,,slow,,\nb,1001,9,8,,quick,-1,\n", "ab"},
      {"a,1000,9,8,,quick,,\nb,1001,900,8,,slow,,expected-runtime=1s\n", "ba"},
      {"a,1000,9,8,,slow,,\nb,1001,9,8,20,new,,\n", "ba"},
      {"a,1000,9,8,,,,expected-runtime=60s\nb,1001,9,5,,,,expected-runtime=90s\n", "ba"},
      // It arrives just as the node is freed.
      {"a,1000,9,8,,quick,,\nb,1200,9,8,,slow,,\n", "ab"}};
  for (const auto& [rows, order] : orders) EXPECT_EQ(order_of_starts(past + rows), order) << rows;
  EXPECT_EQ(order_of_starts(past + "a,1000,9,8,,slow,,\nb,1001,9,8,,quick,,\n", ""), "ab");
}

TEST(ShortestFirst, ReservesOnlyAfterMaxWaitAndThenGoesFirst) {
  std::string rows = "big,5,100,8,,big,,expected-runtime=1d\n";
  for (int i = 0; i < 200; ++i) rows += fmt::format("small,{},100,1,,small,,\n", 50 * i);
  const Scenario scenario = Files{.jobs = kWithUsers + rows, .settings = kShortestFirst}.read();
  for (const sim::Run& run : simulate(scenario, Policy::weft).runs) {
    const Job& job = scenario.jobs[run.job];
    if (job.name == "big") {
      EXPECT_EQ(run.start, 3700s);
    } else if (job.submitted <= 1h) {
      EXPECT_EQ(run.start, job.submitted);
    }
  }
}

TEST(ShortestFirst, ReadsTheColumnExpectedRuntime) {
  const Scenario scenario =
      Files{.jobs =
                "job_id,submission_time,duration,num_gpu,max_runtime,expected_runtime\n"
                "busy,0,100,8,,\nlong,1,9,8,,900\nshort,2,9,8,,60\n",
            .settings = kShortestFirst}
          .read();
  EXPECT_EQ(scenario.jobs[simulate(scenario, Policy::weft).runs.at(1).job].name, "short");
}

TEST(Predictions, LetNoJobBackfill) {
  EXPECT_EQ(order_of_starts(
                "busy,0,5000,4,5000,,,\na,1000,9,8,,,,\nb,1001,9,1,,,,expected-runtime=9s\n", ""),
            "ab");
}

TEST(EstimatedStarts, FollowTheLine) {
  struct Case {
    std::string name;
    std::string rows;
    std::map<std::string, Duration> starts;
    std::string settings;
    std::string nodes = "sn,gpu\nn1,8\n";
  };
  const std::vector<Case> cases = {
      {"from expected runtimes",
       "r,0,9,8,,,,expected-runtime=2h\na,1,9,8,,,,expected-runtime=1h\nb,2,9,4,,,,\nc,3,9,4,,,,\n",
       {{"a", 2h}, {"b", 3h}, {"c", 3h}}},
      {"from the owner's past",
       "p,0,100,8,,u,,\nr,200,100,8,,u,,\na,210,9,8,,u,,\nb,220,9,8,,u,,\n",
       {{"a", 300s}, {"b", 400s}}},
      {"for a job that has outlasted its prediction",
       "r,0,900,8,,,,expected-runtime=1m\na,300,9,8,,,,\n",
       {{"a", 600s}}},
      {"never past a runtime limit",
       "r,0,9,8,60,,,expected-runtime=2h\na,1,9,8,,,,\n",
       {{"a", 60s}}},
      {"for a queue's limit",
       "r,0,9,2,,,,expected-runtime=2h\na,1,9,2,,,,\n",
       {{"a", 2h}},
       "queues: [{name: default, limit: {gpu: 3}}]"},
      {"not behind a service", "r,0,9,8,,,,class=inference\na,1,9,8,,,,\n", {{"a", kForEver}}},
      {.name = "for a gang that requires a rack",
       .rows = "r,0,9,8,,,,expected-runtime=1h\ns,0,9,8,,,,expected-runtime=5h\n"
               "t,0,9,8,,,,expected-runtime=2h\na,1,9,16,,,,require-topology=rack\n",
       .starts = {{"a", 2h}},
       .nodes = "sn,gpu,rack\na1,8,a\na2,8,a\nb1,8,b\nb2,8,b\n"}};
  for (const Case& each : cases) {
    const Scenario scenario = Files{each.nodes, kWithUsers + each.rows, each.settings}.read();
    std::map<std::string, Duration> starts;
    for (const auto& [job, start] : simulate(scenario, Policy::weft).estimated_starts) {
      starts[scenario.jobs[job].name] = start;
    }
    EXPECT_EQ(starts, each.starts) << each.name;
  }
}

TEST(EstimatedStarts, AreComparedWithTheRealWaits) {
  const std::string rows =
      "r,0,100,8,,,,expected-runtime=200s\nclose,0,5000,8,,,,expected-runtime=1s\nfar,0,9,8,,,,"
      "expected-runtime=2s\n";
  const EstimateAccuracy accuracy = Files{.jobs = kWithUsers + rows}.summary().estimates;
  EXPECT_EQ(std::pair(accuracy.close, accuracy.all), std::pair(1L, 2L));
}

}  // namespace
}  // namespace weft::sim
