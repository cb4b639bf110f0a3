#include "server/api/workload_gauges.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "history/history.h"
#include "server/api/metrics.h"
#include "tests/support/checks.h"
#include "tests/support/reports.h"

namespace weft {
namespace {

constexpr Time kSubmitted{std::chrono::days(20'000)};

std::string scrape_workloads(const std::vector<MakeReports>& pods, std::size_t most, Duration at) {
  History history;
  for (const MakeReports& pod : pods) history.apply(pod.all());
  return Metrics().scrape({.workloads = to_gauges(history, most, kSubmitted + at)});
}

TEST(WorkloadGauges, ShowAnEvictionEvenIfAnotherPodHasTakenTheName) {
  const std::vector pods = {
      MakeReports("web-0", kSubmitted).bound().evicted_for("big").ends(),
      MakeReports("web-0", kSubmitted + 1min).with_uid("second").waits(Reason::no_room)};
  const std::string name = R"({namespace="default",workload="web-0",owner="pod/web-0",queue="q")";
  const std::string text = scrape_workloads(pods, 10, 11min);
  EXPECT_TRUE(
      mentions(text, "weft_workload_state" + name + R"(,state="Waiting",reason="NoRoom"} 1)"));
  EXPECT_FALSE(mentions(text, R"(state="Evicted")"));
  EXPECT_TRUE(mentions(text, "weft_workload_wait_seconds" + name + "} 600\n"));
  EXPECT_TRUE(mentions(
      text, name + R"(,reason="Reclaimed",evicted_for="big",evicted_for_namespace="other")"));
  EXPECT_FALSE(mentions(scrape_workloads(pods, 10, 2h), "evicted_for="));
}

TEST(WorkloadGauges, CountAWaitFromTheLastEviction) {
  const auto pod = [](const char* name, Duration created) {
    return MakeReports(name, kSubmitted + created).in_gang("g", 1).of_job("g", "u");
  };
  const std::string text =
      scrape_workloads({pod("a", 0s).after(5min).bound().after(55min).evicted_for("big").ends(),
                        pod("b", 61min).waits(Reason::no_room).after(119s).bound()},
                       10, 5h);
  EXPECT_TRUE(mentions(
      text,
      R"(weft_workload_wait_seconds{namespace="default",workload="g",owner="job/g",queue="q"} 180)"));
}

TEST(WorkloadGauges, KeepToTheCapAndLetNoFloodHideTheRest) {
  std::vector pods = {MakeReports("runs", kSubmitted).bound(),
                      MakeReports("victim", kSubmitted).bound().evicted_for("big").ends(),
                      MakeReports("large", kSubmitted + 1min).with_gpus(64).waits(Reason::no_room)};
  for (int i = 0; i < 100; ++i) {
    pods.push_back(MakeReports(fmt::format("p{}", i), kSubmitted).waits(Reason::over_quota));
  }
  const std::string text = scrape_workloads(pods, 3, 2min);
  for (const char* name : {R"("runs")", R"("victim")", R"("large")"}) {
    EXPECT_TRUE(mentions(text, name));
  }
  EXPECT_TRUE(mentions(text, "\nweft_omitted_workloads 100\n"));
  EXPECT_FALSE(mentions(scrape_workloads(pods, 0, 2min), "weft_workload_"));
}

TEST(WorkloadGauges, KeepNamesText) {
  const std::string text = scrape_workloads(
      {MakeReports("p", kSubmitted).in_gang("a\"} 1\nweft_leader{x=\"\\", 1).bound()}, 1, 1min);
  EXPECT_TRUE(mentions(text, R"(workload="a\"} 1\nweft_leader{x=\"\\")"));
}

}  // namespace
}  // namespace weft
