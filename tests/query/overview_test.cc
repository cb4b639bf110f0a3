#include "base/table.h"
#include "query/answers.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Queues, AParentIncludesItsChildrenAndALimitItsGrants) {
  const OfflineService queries = {
      Manifest::settings("teams", R"(queues:
- {name: a-child, parent: top, guaranteed: {gpu: 2}, limit: {gpu: 2}, grants: [{gpu: 1, until: 2027-01-01T00:00:00Z}]}
- {name: top, guaranteed: {gpu: 4}})"),
      Manifest::node("n1", 8),
      running(Manifest::pod("own", 1), "n1", "0").key("bound-queue", "top"),
      running(Manifest::pod("kid", 3), "n1", "1,2,3").key("bound-queue", "a-child"),
      Manifest::pod("more", 2).key("queue", "a-child"),
      Manifest::pod("giant", 16).key("queue", "a-child")};
  std::string found;
  const auto response = queries.ask<v1::ListQueuesResponse>("ListQueues", v1::ListQueuesRequest());
  for (const v1::Queue& queue : response.queues()) {
    const v1::Queue::Resource& gpus = queue.resources(0);
    found += fmt::format("{}<{} {}/{}/{} waits {} for {}; ", queue.name(), queue.parent(),
                         gpus.used(), gpus.guaranteed(), gpus.has_limit() ? gpus.limit() : -1,
                         queue.waiting_pods(), queue.waiting_gpus());
  }
  EXPECT_EQ(found,
            "default< 0/0/-1 waits 0 for 0; top< 4/4/-1 waits 2 for 2; a-child<top 3/2/3 waits 2 "
            "for 2; ");
}

TEST(ClusterMap, TellsAllocatedFromFreeStrandedAndFailed) {
  const auto racked = [](Manifest node, const std::string& spine) {
    return node.label("network.topology.nvidia.com/spine", spine)
        .label("network.topology.nvidia.com/leaf", "r1");
  };
  const OfflineService queries = {
      racked(Manifest::node("no-cpu", 4), "s1"),
      running(Manifest::pod("hog", 1).request("cpu", "128"), "no-cpu", "2"),
      racked(Manifest::node("ailing", 2), "s2")
          .key(
              "topology",
              R"({"version":1,"gpus":[{"index":0,"healthy":false},{"index":1}],"links":[["X","SYS"],["SYS","X"]]})")};
  const auto map = queries.ask<v1::ClusterMap>("GetClusterMap", v1::GetClusterMapRequest());
  EXPECT_EQ(map.tally().ShortDebugString(), "allocated: 1 free: 1 stranded: 3 failed: 1");
  EXPECT_EQ(map.nodes(0).domains(1), "s1/r1");
  EXPECT_EQ(map.nodes(0).gpus(2).pods(0).name(), "hog");
  EXPECT_TRUE(map.nodes(1).gpus(0).failed());
}

TEST(Usage, SumsTheDaysAndKeysAskedFor) {
  const auto day = std::chrono::floor<std::chrono::days>(OfflineService::kNow);
  const LedgerCopy ledger{
      .as_of = OfflineService::kNow,
      .pages = {{{day - std::chrono::days(10)}, {{{"q1", "ns1", "cc", "H100"}, 1, 0}}},
                {{day}, {{{"q1", "ns2", "", "H100"}, 2, 4}, {{"q2", "ns1", "cc", "L4"}, 0, 8}}}}};
  const auto sum = [&](const std::string& from, const std::string& to, const std::string& by,
                       const std::string& ns = "") {
    v1::GetUsageRequest request;
    request.set_from(from);
    request.set_to(to);
    request.add_by(by);
    request.set_namespace_(ns);
    const v1::Usage usage = sum_up(ledger, request);
    std::string found;
    for (const v1::Usage::Row& row : usage.rows()) {
      found += fmt::format("{}{}{}{}={} ", row.day(), row.queue(), row.cost_center(), row.model(),
                           row.gpu_hours());
    }
    return found + fmt::format("of {}", usage.total().gpu_hours());
  };
  EXPECT_EQ(sum("", "", "queue"), "q1=7 q2=8 of 15");
  EXPECT_EQ(sum("2026-02", "2026-02", "Day"), "2026-02-28=1 of 1");
  EXPECT_EQ(sum("2026-03-10", "", "costCenter"), "=6 cc=8 of 14");
  EXPECT_EQ(sum("", "", "model", "ns1"), "H100=1 L4=8 of 9");
  EXPECT_TRUE(mentions(refusal_of([&] { sum("2026-02-30", "", "day"); }),
                       "from: \"2026-02-30\" is not a day"));
  EXPECT_TRUE(mentions(refusal_of([&] { sum("2026-04", "", "day"); }), "is after"));
  EXPECT_TRUE(mentions(refusal_of([&] { sum("", "", "qeue"); }), "did you mean \"queue\""));
}

TEST(Usage, TextStaysTextInCsv) {
  EXPECT_EQ(format_csv({{"a,b", "say \"x\"", "=1+1", " @x", "1.5", ""}}),
            "\"a,b\",\"say \"\"x\"\"\",'=1+1,' @x,1.5,\n");
}

TEST(Overview, ShowsTheLevers) {
  const OfflineService service({Manifest::node("n10", 8).label("rack", "r3"),
                                Manifest::node("n2", 8).label("rack", "r3"),
                                Manifest::node("other", 8), Manifest::settings("levers", R"(
queues:
  - {name: lab, paused: true, budget: {gpuHours: 50, per: month}}
  - {name: vision, parent: lab}
windows:
  - {name: firmware, nodeSelector: {rack: r3}, from: 2026-03-11T02:00:00Z, until: 2026-03-11T04:00:00Z}
)")});
  const auto queues = service.ask<v1::ListQueuesResponse>("ListQueues", v1::ListQueuesRequest());
  std::string shown;
  for (const v1::Queue& queue : queues.queues()) {
    shown += fmt::format("{}: {} {} {}; ", queue.name(), queue.stop_reason(), queue.stopped_by(),
                         queue.budget().gpu_hours());
  }
  EXPECT_EQ(shown, "default:   0; lab: Paused lab 50; vision: Paused lab 0; ");
  const auto map = service.ask<v1::ClusterMap>("GetClusterMap", v1::GetClusterMapRequest());
  ASSERT_EQ(map.windows_size(), 1);
  EXPECT_EQ(map.windows(0).nodes(0) + ' ' + map.windows(0).nodes(1), "n2 n10");
}

}  // namespace
}  // namespace weft
