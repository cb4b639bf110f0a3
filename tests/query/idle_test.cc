#include "query/answers.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// "nb" has been idle for three hours, as has one of the two members of a gang.
OfflineService with_idle_pods(std::string_view report) {
  const auto member = [](const std::string& name, const std::string& gpus) {
    return running(Manifest::pod(name, 1).in_gang("g", 2), "n1", gpus).key("bound-gang", "g");
  };
  return {Manifest::settings("teams",
                             "queues: [{name: default, idle: {after: 2h, action: evict-first}}]"),
          Manifest::node("n1", 4).key("utilization", report),
          running(Manifest::pod("nb", 2), "n1", "0,1"), member("g0", "2"), member("g1", "3")};
}

constexpr std::string_view kIdleReport = R"({"version":1,"asOf":"2026-03-10T11:30:00Z","pods":{
    "nb":{"idleSince":"2026-03-10T09:00:00Z"},"g0":{"idleSince":"2026-03-10T10:00:00Z"},"g1":{"joules":5}}})";

TEST(IdleGpus, AreShownByPodAndByJob) {
  const OfflineService queries = with_idle_pods(kIdleReport);
  std::string found;
  const auto map = queries.ask<v1::ClusterMap>("GetClusterMap", v1::GetClusterMapRequest());
  for (const auto& each : map.idle_pods()) {
    found += fmt::format("{} {} {} {}; ", each.pod().name(), each.gpus(), each.idle_seconds(),
                         each.first_victim());
  }
  const auto jobs = queries.ask<v1::ListJobsResponse>("ListJobs", v1::ListJobsRequest());
  for (const v1::Job& job : jobs.jobs()) {
    found += fmt::format("{} {} {}; ", job.name(), job.idle_gpus(), job.has_idle_since());
  }
  EXPECT_EQ(found, "nb 2 10800 true; g0 1 7200 false; nb 2 true; g 1 false; ");
}

TEST(IdleGpus, AreVictimsInAPlan) {
  const v1::PlanResponse plan = with_idle_pods(kIdleReport).plan(Manifest::pod("new", 2).json());
  ASSERT_TRUE(plan.starts());
  EXPECT_EQ(plan.workloads(0).blockers(0).pod().name(), "nb");
}

TEST(IdleGpus, AreNotBelievedOfAReportThatIsOldOrUnreadable) {
  for (const auto& [from, to] : {std::pair("T11:30", "T09:30"),
                                 {R"("version":1)", R"("version":2)"},
                                 {R"("joules":5)", R"("joules":-5)"},
                                 {"}}}", "}"}}) {
    const OfflineService queries = with_idle_pods(replaced(std::string(kIdleReport), from, to));
    EXPECT_EQ(
        queries.ask<v1::ClusterMap>("GetClusterMap", v1::GetClusterMapRequest()).idle_pods_size(),
        0)
        << to;
  }
}

}  // namespace
}  // namespace weft
