// Waits and shares that take hours to show, on the simulator's clock.

#include <gtest/gtest.h>

#include <cmath>

#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

constexpr int kHour = 3600;

// An openb trace, whose jobs state no runtime.
struct Trace {
  void add(const std::string& name, int gpus, int at, int runs, const std::string& model = "",
           const std::string& queue = "") {
    text += fmt::format("{},0,0,{},1000,{},{},{},{}\n", name, gpus, model, at, at + runs, queue);
  }
  // One job every `period`, for ten days unless `days` says otherwise.
  void add_stream(int period, int runs, const std::string& model = "",
                  const std::string& queue = "", int days = 10) {
    for (int at = 0; at < days * 24 * kHour; at += period) {
      add(fmt::format("small-{}-{}", model, at), 1, at, runs, model, queue);
    }
  }

  std::string text =
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,queue\n";
};

std::vector<TableRow> placements_of(const Files& files) {
  const Scenario scenario = files.read();
  std::vector<TableRow> rows = list_placements(scenario, simulate(scenario, Policy::weft));
  rows.erase(rows.begin());
  return rows;
}

double start_in_hours(const Files& files, const std::string& job) {
  for (const TableRow& row : placements_of(files)) {
    if (row[0] == job) return std::stod(row[3]) / kHour;
  }
  return HUGE_VAL;
}

TEST(Starvation, EachPoolHasItsOwnHead) {
  Trace trace;
  trace.add("long", 8, 0, 200 * kHour, "X");
  // More jobs wait for x than may have a reservation there.
  for (int i = 0; i < 40; ++i) trace.add(fmt::format("waits-{}", i), 8, 1, kHour, "X");
  trace.add_stream(kHour / 6, kHour, "Y");
  trace.add("large", 8, 2 * kHour + 1, kHour, "Y");
  EXPECT_LE(start_in_hours({"sn,gpu,model\nx,8,X\ny,8,Y", trace.text}, "large"), 3);
}

TEST(Starvation, AReservationIsFirmAfterMaxWait) {
  Trace trace;
  trace.add_stream(6000, 5 * kHour);
  trace.add("large", 8, 1, kHour);
  EXPECT_LT(start_in_hours({.jobs = trace.text}, "large"), 12 + 5.1);
  EXPECT_LT(start_in_hours({.jobs = trace.text, .settings = "maxWait: 2h"}, "large"), 2 + 5.1);
  EXPECT_GT(start_in_hours({.jobs = trace.text, .settings = "maxWait: 30d"}, "large"), 200);
}

TEST(Starvation, AFirmReservationLearnsThatJobsOutlastTheHorizon) {
  Trace trace;
  trace.add_stream(60 * kHour, 130 * kHour, "", "", 100);
  trace.add("large", 8, 1, kHour);
  EXPECT_LT(start_in_hours({.jobs = trace.text}, "large"), 30 * 24);
}

TEST(Starvation, AFirmReservationGivesUpOnAPodThatNeverEnds) {
  Trace trace;
  trace.add("endless", 1, 0, 1000 * kHour);
  trace.add("large", 8, 1, kHour);
  trace.add("during", 1, 20 * kHour, kHour);
  trace.add("after", 1, 100 * kHour, kHour);
  EXPECT_NEAR(start_in_hours({.jobs = trace.text}, "during"), 12 + 48, 0.1);
  EXPECT_EQ(start_in_hours({.jobs = trace.text}, "after"), 100);
}

TEST(Starvation, AQueueThatIsAlwaysBehindInFairShareStillStartsItsJob) {
  Trace trace;
  trace.add("hog", 8, 0, 1000 * kHour, "X", "heavy");
  trace.add_stream(kHour / 6, kHour, "Y", "light");
  trace.add("large", 8, 10 * kHour, kHour, "Y", "heavy");
  const Files files{"sn,gpu,model\nx,8,X\ny,8,Y", trace.text,
                    "queues: [{name: heavy}, {name: light, weight: 10}]"};
  EXPECT_LT(start_in_hours(files, "large"), 10 + 12 + 1.1);
}

TEST(Starvation, AnElasticGangGetsNoMoreThanItsQueuesShare) {
  std::string manifests;
  for (int i = 0; i < 400; ++i) {
    const bool is_elastic = i < 200;
    manifests += fmt::format(
        R"(---
apiVersion: v1
kind: Pod
metadata:
  name: {0}-{1}
  annotations: {{weft.scheduler/queue: {0}, weft.scheduler/max-runtime: {2}m{3}}}
spec:
  schedulerName: weft
  containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: 1}}}}}}]
)",
        is_elastic ? "elastic" : "lone", i, 50 + i % 20,
        is_elastic ? R"(, weft.scheduler/gang: elastic, weft.scheduler/gang-size: "2")" : "");
  }
  // Both queues still have a backlog after ten hours.
  std::map<bool, double> gpu_hours;
  for (const TableRow& row : placements_of(
           {"sn,gpu\nn1,8\nn2,8", manifests, "queues: [{name: elastic}, {name: lone}]"})) {
    const double seconds = std::min(std::stod(row[4]), 10.0 * kHour) - std::stod(row[3]);
    gpu_hours[row[0].find("elastic") != std::string::npos] += std::max(seconds, 0.0) / kHour;
  }
  EXPECT_NEAR(gpu_hours[true], 80, 4);
  EXPECT_NEAR(gpu_hours[false], 80, 4);
}

}  // namespace
}  // namespace weft::sim
