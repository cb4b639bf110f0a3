// The lives of gangs, in orders of events that only a model can force.
#include "placement/explain/cluster_stats.h"
#include "tests/placement/gangs_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST_F(Gangs, ALateDeletionRemovesOnlyTheOldPodOfThatName) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 4).on("n1"));
  add_gang(2, 2);
  run();
  MakePod again = member(1, 2, 2);
  again.ref.uid = "g1-again";
  add(again);
  remove("g1");
  remove("filler");
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g1-again"), "n1:0,1 n1:2,3");
}

TEST_F(Gangs, ElasticMembersStartIfTheyFitAndThenWaitTheirTurn) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 1).on("n1", {3}));
  add(MakePod("older", 4).with_priority(5).polite().select("no", "where"));
  add_gang(5, 1, 2);
  run();
  EXPECT_EQ(bound(), 3);
  EXPECT_TRUE(mentions(why("g3"), "needs 1 more member of 1 GPU"));
  add(MakePod("lone", 1).with_priority(5).polite());
  remove("filler");
  run();
  EXPECT_EQ(where("g3") + ' ' + where("lone"), "NoRoom n1:3");
}

TEST_F(Gangs, BadKeysHoldNothing) {
  const std::map<std::string, std::function<void(PodSpec&)>> faults = {
      {"disagree on weft.scheduler/gang-size", [](PodSpec& pod) { pod.membership.minimum = 3; }},
      {"disagree on weft.scheduler/queue",
       [](PodSpec& pod) { pod.membership.queue.name = "other"; }},
      {"key: \"aisle\" is neither a level",
       [](PodSpec& pod) { pod.membership.layout = Layout{.required = {"aisle", "key"}}; }},
      {"parallelism: its product is 8, but the gang has 2 GPUs",
       [](PodSpec& pod) { pod.membership.layout = Layout{.groups = {8}}; }}};
  for (const auto& [message, spoil] : faults) {
    World world;
    world.add(MakeNode("n1", 4));
    for (const int rank : {0, 1}) {
      PodSpec pod = member(rank, 1, 2);
      pod.membership.queue = {"one", true};
      if (rank == 1) spoil(pod);
      world.add(pod);
    }
    world.run();
    EXPECT_EQ(world.where("g0") + world.where("g1"), "InvalidInvalid");
    EXPECT_TRUE(mentions(world.why("g0"), message));
    EXPECT_EQ(world.scheduler().stats().free_gpus, 4);
  }
}

TEST_F(Gangs, AMemberDeletedAtTheGateStopsCounting) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid != "g2"; };
  add_gang(3, 1);
  run();
  add(MakeNode("n1", 4));  // It comes last, so that weft takes the refusal for lack of capacity.
  run();
  ASSERT_EQ(scheduler().stats().pods_at_gate, 2);
  remove("g0");
  feasible = [](auto&, auto&) { return true; };
  run(3s);
  EXPECT_EQ(bound(), 0);
  EXPECT_EQ(scheduler().stats().free_gpus, 4);
  add(member(0, 1, 3, "-again"));
  run(3s);
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, AMemberThatHangsUpStopsCounting) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid == "g0"; };
  add_gang(2, 1);
  run();
  add(MakeNode("n1", 4));
  run();
  ASSERT_EQ(scheduler().stats().pods_at_gate, 1);
  hang_up();
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid == "g1"; };
  run();
  EXPECT_EQ(bound(), 0);
  feasible = [](auto&, auto&) { return true; };
  add(MakeNode("n1", 4));  // Any change wakes kube-scheduler.
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, MembersAtTheGateFailAtOnceWhenTheRestCannotFitAroundThem) {
  for (const std::string name : {"a1", "a2", "b1", "b2"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  feasible = [](const PodSpec& each, const std::string& node) {
    return each.ref.uid == "g0" || node != "a2";
  };
  for (const int rank : {0, 1}) add(member(rank, 1, 2).within("rack"));
  run(2s);
  EXPECT_EQ(where("g0") + ' ' + where("g1"), "b1:0 b2:0");
  EXPECT_TRUE(mentions(answers().at(0).error, "cannot start whole"));
}

TEST_F(Gangs, AGangThatCannotGatherGivesItsCapacityUp) {
  feasible = [](const PodSpec& each, auto&) { return each.ref.uid != "g1"; };
  add(MakeNode("n1", 2));
  add_gang(2, 1);
  add(MakePod("lone", 2));
  run(kShortHold + 2s);
  EXPECT_EQ(where("lone"), "n1:0,1");
  EXPECT_TRUE(mentions(why("g0"), "waits for its member g1"));
}

TEST_F(Gangs, KeepTheirCapacityWhenRecreatedWholeButNotForEver) {
  add(MakeNode("n1", 2));
  add_gang(2, 1);
  run();
  add(MakePod("lone", 1).with_priority(9).polite());
  remove("g0");
  remove("g1");
  run(100s);
  EXPECT_TRUE(mentions(why("lone"), "2 GPUs set aside"));
  add(member(0, 1, 2, "-again"));
  run();
  EXPECT_EQ(bound(), 0) << "with none running, they gather again";
  add(member(1, 1, 2, "-again"));
  run();
  EXPECT_EQ(bound(), 2);

  remove("g1-again");
  run(settings.restart_hold + 1s);
  EXPECT_EQ(where("lone"), "n1:1");
  EXPECT_TRUE(mentions(why("g0-again"), "still 1 member below its minimum"));
}

TEST_F(Gangs, ReserveNothingWhenNothingWillComeBack) {
  const std::map<std::string, std::function<void(World&)>> endings = {
      {"all succeed", [](World& world) { world.finish("g0"), world.finish("g1"); }},
      {"the controller is deleted", [](World& world) {
         world.remove("g0"), world.remove("g1"), world.run(),
             world.scheduler().retire_controller("controller");
       }}};
  for (const auto& [name, ending] : endings) {
    World world;
    world.add(MakeNode("n1", 2));
    for (const int rank : {0, 1}) world.add(member(rank, 1, 2));
    world.run();
    ending(world);
    world.run();
    EXPECT_EQ(world.scheduler().stats().free_gpus, 2) << name;
  }
  add(MakeNode("n1", 2));
  for (const std::string name : {"a", "b"}) add(MakePod(name, 1).in_gang("bare", 2));
  run();
  remove("a");
  run();
  EXPECT_EQ(scheduler().stats().free_gpus, 0);
  remove("b");
  run();
  EXPECT_EQ(scheduler().stats().free_gpus, 2);
}

TEST_F(Gangs, AStageReservesCapacityInItsDomainForTheNext) {
  for (const std::string name : {"a1", "b1", "b2", "b3"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  PodSpec leader = member(0, 1, 1).within("rack");
  leader.membership.later = std::vector<FutureMembers>{{1, 2, leader.request}};
  add(leader);
  run();
  add(MakePod("lone", 1).select("rack", "b"));
  run(10min);  // The leader is slow to be ready.
  for (const int rank : {1, 2}) {
    PodSpec worker = member(rank, 1, 2).within("rack");
    worker.membership.stage = 1;
    add(worker);
    run();
    EXPECT_EQ(bound(), rank == 1 ? 1 : 3);
  }
  EXPECT_EQ(where("g0") + where("g1") + where("g2") + where("lone"), "b1:0b2:0b3:0NoRoom");
}

TEST_F(Gangs, CapacityForALaterStageFollowsItsOwner) {
  add(MakeNode("n1", 4));
  PodSpec leader = member(0, 1, 1);
  leader.membership.later = std::vector<FutureMembers>{{1, 3, leader.request}};
  add(leader);
  run();
  EXPECT_EQ(scheduler().stats().free_gpus, 0);
  edit("g0", [](PodSpec& each) {
    each.membership.later = std::vector<FutureMembers>{{1, 1, each.request}};
  });
  run();
  EXPECT_EQ(scheduler().stats().free_gpus, 2);
  finish("g0");
  run();
  EXPECT_EQ(scheduler().stats().free_gpus, 4);
}

TEST_F(Gangs, AMemberThatSucceededUnderAnotherOwnerOfTheGangCounts) {
  add(MakeNode("n1", 2));
  const auto add_member = [&, created = now()](int rank, const std::string& suffix) {
    PodSpec each = member(rank, 1, 2, suffix);
    each.membership.made_by = "job " + std::to_string(rank);
    each.membership.owner = Ownership{.shares_gang_since = created};
    add(each);
  };
  for (const int rank : {0, 1}) add_member(rank, "");
  run();
  finish("g0");
  remove("g1");
  add_member(1, "'");
  run();
  EXPECT_EQ(pod("g1'").node, "n1");
}

TEST_F(Gangs, AGangWaitsBrieflyForTheRestOfItsDeployment) {
  add(MakeNode("n1", 4));
  PodSpec first = member(0, 1, 1);
  first.membership.owner = Ownership{.revision = {.service = "s", .replicas = 2}};
  add(first);
  run(1s);
  EXPECT_EQ(bound(), 0);
  run(2s);
  EXPECT_EQ(bound(), 1);
}

TEST_F(Gangs, AnEarlierRunUnderTheSameNameDoesNotCount) {
  add(MakeNode("n1", 2));
  for (const std::string job : {"-first", "-second"}) {
    for (const int rank : {0, 1}) {
      PodSpec each = member(rank, 1, 2, job);
      each.membership.made_by = job;
      add(each);
    }
    run();
    if (job == "-second") break;
    finish("g0-first");
    finish("g1-first");
    add(MakePod("filler", 1).on("n1"));
  }
  EXPECT_EQ(bound(), 0);
  remove("filler");
  run();
  EXPECT_EQ(bound(), 2);
}

TEST_F(Gangs, OneMembersRequiredLevelHoldsForAllAndForJoiners) {
  for (const std::string name : {"a1", "b1", "b2"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  add(member(0, 1, 2).within("rack"));
  PodSpec other = member(1, 1, 2);
  other.membership.layout = Layout{.segment_size = 1};
  add(other);
  run();
  add(member(2, 1, 2));
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g1") + ' ' + where("g2"), "b1:0 b2:0 Topology");
}

TEST_F(Gangs, ElasticMembersStandInForOneThatFitsNowhere) {
  add(MakeNode("n1", 4));
  for (const int rank : {0, 1, 2}) add(member(rank, rank == 0 ? 16 : 1, 2));
  run();
  EXPECT_EQ(where("g0") + ' ' + where("g2"), "NeverFits n1:1");
}

TEST_F(Gangs, ElasticMembersComeInWholeSegments) {
  for (const std::string name : {"a1", "a2", "b1"}) {
    add(MakeNode(name, 1).label("rack", name.substr(0, 1)));
  }
  for (const int rank : {0, 1, 2, 3}) {
    PodSpec each = member(rank, 1, 2);
    each.membership.layout = Layout{.segment_size = 2, .segment_level = {"rack"}};
    add(each);
  }
  run(5s);
  EXPECT_EQ(bound(), 2);
  add(MakeNode("b2", 1).label("rack", "b"));
  run();
  EXPECT_EQ(bound(), 4);
}

TEST_F(Gangs, ALaunchersAffinityToOneWorkerDoesNotConfineTheOthers) {
  for (const std::string name : {"n1", "n2"}) add(MakeNode(name, 1).with_hostname());
  PodSpec launcher = member(9, 0, 3);
  launcher.pod_rules =
      PodRules{.affinity = {{pods_with("rank", "0"), std::string(kHostnameLabel)}}};
  add(launcher);
  for (const int rank : {0, 1}) {
    PodSpec worker = member(rank, 1, 3);
    worker.membership.labels["rank"] = std::to_string(rank);
    add(worker);
  }
  run();
  EXPECT_EQ(bound(), 3);
}

TEST_F(Gangs, CapacityThatIsGivenUpGoesToTheQueueHead) {
  add(MakeNode("n1", 1));
  add(member(0, 1, 1));
  run();
  add(MakePod("older", 1));
  remove("g0");
  run();
  scheduler().retire_controller("controller");
  add(MakePod("younger", 1));
  run();
  EXPECT_EQ(where("older"), "n1:0");
}

}  // namespace
}  // namespace weft
