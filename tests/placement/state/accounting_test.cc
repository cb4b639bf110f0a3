// Resources that schedulers are known to leak or count twice, in orders that only a model can
// force.
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

namespace weft {
namespace {

TEST(Accounting, NothingIsPlacedUntilExistingPodsAreCounted) {
  const Time now(1h);
  Scheduler scheduler;
  const FilterCall call{.uid = "new", .offered = {"n1", "n2"}};
  scheduler.upsert_node(MakeNode("n1", 4));
  scheduler.upsert_node(MakeNode("n2", 4));
  scheduler.upsert_pod(MakePod("new", 4), now);
  scheduler.advance(now + 1min);
  EXPECT_EQ(scheduler.filter(call, now + 1min).value_or(Verdict{"?"}).node, "");
  EXPECT_TRUE(scheduler.take_effects().empty());

  scheduler.upsert_pod(MakePod("old", 4).on("n1", {0, 1, 2, 3}), now + 1min);
  scheduler.start(now + 1min);
  scheduler.advance(now + 1min);
  EXPECT_EQ(scheduler.filter(call, now + 1min).value_or(Verdict()).node, "n2");
}

TEST(Accounting, ALateRemovalSparesTheNodeThatTookTheName) {
  World world;
  world.add(MakeNode("n1", 4).with_uid("old"));
  world.add(MakeNode("n1", 4).with_uid("new"));
  world.run();
  world.scheduler().remove_node("n1", "old");
  world.add(MakePod("a", 4));
  world.run();
  EXPECT_EQ(world.where("a"), "n1:0,1,2,3");
}

TEST(Accounting, PodsOutlastTheirNodesObject) {
  World world;
  world.add(MakePod("old", 2).on("n1", {0, 1}));
  world.add(MakeNode("n1", 4));
  world.remove_node("n1");
  world.add(MakeNode("other", 0));
  world.add(MakeNode("n1", 4));
  world.add(MakePod("new", 2));
  world.run();
  EXPECT_EQ(world.where("new"), "n1:2,3");
}

TEST(Accounting, FailedGpusAreNeverGiven) {
  World world;
  MakeNode node = MakeNode("n1", 8).wired(nvlink_islands(8, {GpuSet::first(8)}));
  world.add(node);
  world.add(MakePod("old", 8));
  world.run();
  Topology hurt = nvlink_islands(8, {GpuSet::first(8)});
  hurt.gpus[1].healthy = hurt.gpus[4].healthy = false;
  node.wired(hurt).allocatable.gpus = 6;
  world.add(node);
  world.add(node.label("changed", "yes"));
  world.add(MakePod("new", 6));
  world.run();
  EXPECT_EQ(world.where("new"), "NoRoom");
  world.finish("old");
  world.run();
  EXPECT_EQ(world.where("new"), "n1:0,2,3,5,6,7");
}

TEST(Accounting, AnEditedAnnotationMovesNoGpu) {
  World world;
  world.add(MakeNode("n1", 2));
  world.add(MakePod("a", 1));
  world.run();
  PodSpec edited = world.pod("a");
  edited.gpus = {1};
  world.scheduler().upsert_pod(edited, world.now());
  world.add(MakePod("b", 1));
  world.run();
  EXPECT_EQ(world.where("b"), "n1:1");
  EXPECT_TRUE(mentions(world.why("a"), "was changed from \"0\""));
}

TEST(Accounting, AGpuWithTwoOwnersIsFreeOnlyWhenBothAreGone) {
  World world;
  world.add(MakeNode("n1", 2));
  world.add(MakePod("a", 1).on("n1", {0}));
  world.add(MakePod("b", 1).on("n1", {0}));
  world.remove("a");
  world.add(MakePod("c", 1));
  world.run();
  EXPECT_EQ(world.where("c"), "n1:1");
}

TEST(Accounting, AResizeIsCounted) {
  World world;
  world.add(MakeNode("n1", 2));
  world.add(MakePod("a", 1).cpus(60).on("n1", {0}));
  world.add(MakePod("b", 1).cpus(10));
  world.run();
  EXPECT_EQ(world.where("b"), "NoRoom");
  world.edit("a", [](PodSpec& pod) { pod.request.resources.cpu_milli = 1000; });
  world.run();
  EXPECT_EQ(world.where("b"), "n1:1");
}

}  // namespace
}  // namespace weft
