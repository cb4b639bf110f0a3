// The auditor finds the broken promises of gangs with roles, and of gangs that are restarted.
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/audit/auditor.h"
#include "tests/support/checks.h"

namespace audit {
namespace {

struct RoleAudit : testing::Test {
  RoleAudit() {
    for (const char* rack : {"1", "2"}) auditor.see_node(rack, {.cards = 8, .rack = rack});
    start({member("x", 0), member("x", 1)});
  }

  // Gang g needs one of its replicas, each of which is two pods in one rack.
  static Pod member(const std::string& replica, int rank, const std::string& node = "1") {
    return {.uid = replica + std::to_string(rank),
            .job = "g",
            .minimum = 2,
            .queue = "q",
            .rank = rank,
            .roles = {{.name = replica, .minimum = 2, .in_one_rack = true}},
            .min_roles = 1,
            .node = node,
            .cards = {rank}};
  }
  // Creates the pods, and binds those that name a node.
  void start(std::vector<Pod> pods) {
    for (Pod pod : pods) {
      pod.node.clear();
      auditor.see(pod);
    }
    for (Pod& pod : pods) {
      pod.start_id = pod.node.empty() ? "" : pods.back().uid;
      auditor.see(pod);
    }
    auditor.set_time(now += Seconds(100));
  }
  void evict(const std::string& uid) {
    auditor.see_eviction(uid);
    auditor.see_gone(uid);
  }
  void restart() { auditor.see_gang_restart({"g", {"x0", "x1"}, {"2"}, now, now + Seconds(120)}); }
  std::string settle() {
    auditor.expect_settled();
    return weft::join(auditor.findings(), "\n");
  }

  Auditor auditor{Queues{{"q", {}}}};
  Seconds now{};
};

TEST_F(RoleAudit, AcceptsAReplicaThatLosesAMemberToSomeoneElse) {
  start({member("y", 2, "2"), member("y", 3, "2")});
  auditor.see_gone("y3");
  EXPECT_EQ(settle(), "");
}

TEST_F(RoleAudit, FindsAReplicaThatIsStartedInPart) {
  start({member("y", 2), member("y", 3, "")});
  EXPECT_TRUE(weft::mentions(settle(), "role y of g is left started in part"));
}

TEST_F(RoleAudit, FindsAReplicaThatIsEvictedInPart) {
  start({member("y", 2), member("y", 3)});
  evict("y3");
  EXPECT_TRUE(weft::mentions(settle(), "role y of g is left evicted in part"));
}

TEST_F(RoleAudit, FindsAReplicaInTwoRacks) {
  start({member("y", 2), member("y", 3, "2")});
  EXPECT_TRUE(weft::mentions(settle(), "y3 is not in the rack of y2"));
}

TEST_F(RoleAudit, FindsAMemberThatARestartLeavesBehind) {
  restart();
  evict("x0");
  EXPECT_TRUE(weft::mentions(settle(), "x1 is left behind"));
}

TEST_F(RoleAudit, FindsARestartThatIsInVainOrRepeated) {
  restart();
  for (const char* uid : {"x0", "x1"}) evict(uid);
  start({member("y", 0, ""), member("y", 1, "")});
  restart();
  const std::string findings = settle();
  EXPECT_TRUE(weft::mentions(findings, "g is restarted again"));
  EXPECT_TRUE(weft::mentions(findings, "g was restarted, and it did not start"));
}

TEST_F(RoleAudit, FindsAnEvictionWhileEvictionsAreOff) {
  auditor.forbid_evictions();
  evict("x0");
  EXPECT_TRUE(weft::mentions(settle(), "though evictions are off"));
}

}  // namespace
}  // namespace audit
