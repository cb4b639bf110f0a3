// The commands that ask, against the service.
#include <fmt/core.h>

#include "base/text.h"
#include "demo/hardware.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

class Queries : public RealCluster {
 protected:
  // Each way of asking must say the same.
  void expect_explained(const std::string& name, const std::vector<std::string>& parts) {
    const std::string snapshot = plane().directory() / "snapshot.json";
    await([&](auto&) { return mentions(ask({"explain", name}).output, parts.front()); });
    ASSERT_EQ(ask({"snapshot", snapshot}).status, 0);
    for (const std::string& way :
         {std::string("--output=text"), std::string("--direct"), "--snapshot=" + snapshot}) {
      const CommandResult result = ask({"explain", name, way});
      EXPECT_EQ(result.status, 0) << way << result.errors;
      for (const std::string& part : parts) EXPECT_TRUE(mentions(result.output, part)) << way;
      EXPECT_EQ(mentions(result.output, "NoRoom"), mentions(parts.front(), "NoRoom")) << way;
    }
  }
};

TEST_F(Queries, BothMembersSayThatTheGangIsTheObstacle) {
  create(Manifest::node("n1", 4));
  start();
  for (const char* name : {"g-0", "g-1"}) create(Manifest::pod(name, 4).in_gang("g", 2));
  for (const char* name : {"g-0", "g-1"}) {
    expect_explained(
        name, {"Gang g needs 2 members of 4 GPUs", "capacity for 1 member, so 4 GPUs are missing"});
  }
}

TEST_F(Queries, WhatIsUnknownIsNotPassedOffAsAnAnswer) {
  start();
  EXPECT_TRUE(mentions(ask({"queues", "--direct", "--weft-namespace=weft-sytem"}).errors,
                       R"(there is no namespace "weft-sytem")"));
  create(Manifest::pod("p", 1).annotate("scheduling.k8s.io/group-name", "missing"));
  expect_explained("p", {"GangIncomplete"});
  EXPECT_FALSE(mentions(ask({"explain", "p"}).output, "1 needed"));
}

TEST_F(Queries, AGangThatLostAMemberClaimsNoLackOfResources) {
  create(Manifest::node("n1", 4));
  start();
  for (const char* name : {"g-0", "g-1", "g-2"}) create(Manifest::pod(name, 1).in_gang("g", 3));
  for (const char* name : {"g-0", "g-1", "g-2"}) placed(name);
  const std::vector<std::string> status = {"0 waiting, 0 starting, 2 running, 1 ended",
                                           "Status:     Running\n"};
  finish("g-2");
  expect_explained("g-2", status);
  remove(pod_path("g-2"));
  expect_explained("gang/g", status);
}

TEST_F(Queries, EveryNumberHasItsLabel) {
  start();
  for (int i = 0; i < 4; ++i) {
    create(Manifest::node(fmt::format("n{}", i), 2));
    create(Manifest::pod(fmt::format("full-{}", i), 2));
  }
  nodes_of("full", 4);
  create(Manifest::pod("late", 1));
  expect_explained("late", {"Waiting (NoRoom)", "Asks for 1 GPU; 0 GPUs free. 4 nodes checked",
                            "place 1 of 1", "no max-runtime"});
  EXPECT_TRUE(mentions(ask({"top"}).output, "8 of 8 GPUs allocated"));
  EXPECT_TRUE(mentions(ask({"queues"}).output, "default   gpu        8"));
  EXPECT_TRUE(mentions(ask({"usage", "--by", "namespace,queue", "-o", "csv"}).output,
                       "kwh\ndefault,default,0.0"));
  const CommandResult unknown = ask({"explain", "lat"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(mentions(unknown.errors, R"(did you mean "late"?)"));
}

TEST_F(Queries, ASnapshotReplaysTheDecisionOfTheService) {
  create(Manifest::node("a", 8).key("topology", sim::bridged_pairs_server()));
  create(Manifest::node("b", 8).key("topology", sim::nvswitch_server()));
  create(Manifest::node("c", 4).key("topology", sim::pcie_server()));
  start();
  const std::string snapshot = plane().directory() / "snapshot.json";
  const std::string file = plane().directory() / "pod.json";
  int count = 0;
  for (const int gpus : {1, 2, 4, 1, 2, 3, 2, 4, 4}) {
    ++count;
    const Manifest pod =
        Manifest::pod(fmt::format("p{}", count), gpus).request("cpu", std::to_string(7 * count));
    write_file(file, pod.json());
    await([&](auto&) { return ask({"snapshot", snapshot}).status == 0; });
    const CommandResult offline =
        ask({"plan", "-f", file, "--snapshot", snapshot, "-o", "json"}, "/nowhere");
    const CommandResult live = ask({"plan", "-f", file, "-o", "json"});
    create(pod);
    for (const CommandResult& result : {offline, live}) {
      const JsonDocument plan(result.output);
      const Json workload = plan.root()["workloads"].items().at(0);
      const Json member = workload["members"].items().at(0);
      if (result.status == 1) {
        EXPECT_EQ(waits(pod.name(), workload["reason"].string()).substr(0, 60),
                  workload["message"].text().substr(0, 60));
      } else {
        EXPECT_EQ(replaced(placed(pod.name()), ":", ":[") + ']',
                  member["node"].string() + ':' + member["gpus"].dump());
      }
    }
  }
  EXPECT_LT(count_bound("p"), count);  // Both answers were seen.
}

TEST_F(Queries, DecisionsAreStreamed) {
  create(Manifest::node("n1", 1));
  start();
  create(Manifest::pod("before", 1));
  placed("before");
  await([&](auto&) { return ask({"queues"}).status == 0; });
  const std::string log = plane().directory() / "decisions";
  const Process follower({{weft_program(), "decisions", "--kubeconfig", plane().kubeconfig()}},
                         log);
  await([&](auto&) { return mentions(read_file(log), "bound     default/before   n1 GPUs 0"); });
  create(Manifest::pod("after", 1));
  await([&](auto&) { return mentions(read_file(log), "waiting   default/after   NoRoom"); });
  EXPECT_EQ(metric(R"(weft_decisions_total{reason="Placed",result="bound"})"), 1);
  EXPECT_EQ(metric(R"(weft_unmet_demand_gpus{reason="NoRoom"})"), 1);
  for (int i = 0; i < 12; ++i) create(Manifest::pod("g-" + std::to_string(i), 0).in_gang("g", 12));
  nodes_of("g-", 12);
  const std::string later_log = plane().directory() / "later-decisions";
  const Process latecomer({{weft_program(), "decisions", "--kubeconfig", plane().kubeconfig()}},
                          later_log);
  await([&](auto&) { return mentions(read_file(later_log), "bound     default/gang/g ("); });
}

}  // namespace
}  // namespace weft
