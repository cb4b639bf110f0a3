#include "base/text.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

// A service of two replicas fills node n1, and its surge pod is "new".
struct RollingUpdate : testing::Test, World {
  static MakePod replica(const std::string& name, int revision) {
    MakePod pod = MakePod(name, 4).in_queue("a").service().label("app");
    pod.membership.owner = Ownership{.revision = {"s", std::to_string(revision), revision, 2, 1}};
    return pod;
  }
  void start(const QueueSpec& queue) {
    configure(with_queues({queue, MakeQueue("b")}));
    add(MakeNode("n1", 8));
    for (const char* name : {"old1", "old2"}) add(replica(name, 1));
    run();
  }
  void add_borrowers() {
    add(MakeNode("n2", 8));
    for (const char* name : {"b1", "b2"}) add(MakePod(name, 4).in_queue("b"));
    run();
  }
};

TEST_F(RollingUpdate, ExceedsItsGuaranteeOnlyByItsSurge) {
  start(MakeQueue("a").promised(8));
  add_borrowers();
  for (const char* name : {"new", "newer"}) add(replica(name, 2).non_preemptible());
  run(3s);
  EXPECT_EQ(pod("new").node + where("newer"), "n2NoRoom");
  EXPECT_EQ(split(evicted(), ' ').size(), 1);
}

TEST_F(RollingUpdate, StaysWithinItsLimit) {
  start(MakeQueue("a").promised(8).limited(8));
  add_borrowers();
  add(replica("new", 2));
  pass(1min);
  EXPECT_EQ(pod("new").node, "n1");
  EXPECT_TRUE(evicted() == "old1" || evicted() == "old2") << evicted();
}

TEST_F(RollingUpdate, ARollbackTakesTheReplicaThatIsNotReady) {
  start(MakeQueue("a"));
  edit("old1", [](PodSpec& each) {
    each.membership.owner = replica("", 2).membership.owner;
    each.is_unready = true;
  });
  add(replica("restored", 3));
  pass(20s);
  EXPECT_EQ(pod("restored").node + ' ' + evicted(), "n1 old1");
}

TEST_F(RollingUpdate, WaitsForMinReadySeconds) {
  start(MakeQueue("a"));
  MakePod pod = replica("new", 2);
  Ownership owner = *pod.membership.owner;
  owner.revision.min_ready = 1min;
  pod.membership.owner = owner;
  add(pod);
  pass(1min);
  EXPECT_EQ(evicted(), "");
  pass(20s);
  EXPECT_NE(evicted(), "");
}

TEST_F(RollingUpdate, ALargerReplicaNeverTakesAllTheOldOnes) {
  start(MakeQueue("a"));
  MakePod large = replica("new", 2);
  large.request.resources.gpus = 8;
  add(large);
  pass(1min);
  EXPECT_EQ(where("new") + evicted(), "NoRoom");
}

TEST_F(RollingUpdate, TakesOneOldReplicaAndStopsIfTheNewOneIsNotReady) {
  start(MakeQueue("a"));
  MakePod broken = replica("new", 2);
  broken.is_unready = true;
  add(broken);
  pass(20s);
  ASSERT_EQ(pod("new").node, "n1");
  add(replica("old again", 1));
  add(replica("newer", 2));
  pass(10min);
  EXPECT_EQ(split(evicted(), ' ').size(), 1);
}

TEST_F(RollingUpdate, RespectsADisruptionBudget) {
  start(MakeQueue("a"));
  add(PdbSpec{"b", "default", "b", pods_with("app").labels});
  add(replica("new", 2));
  pass(1min);
  EXPECT_EQ(where("new") + evicted(), "NoRoom");
}

TEST_F(RollingUpdate, AnOldReplicaNeverTakesANewOne) {
  start(MakeQueue("a"));
  for (const char* uid : {"old1", "old2"}) {
    edit(uid, [](PodSpec& each) { each.membership.owner = replica("", 3).membership.owner; });
  }
  add(replica("earlier", 2));
  pass(1min);
  EXPECT_EQ(evicted(), "");
}

}  // namespace
}  // namespace weft
