// Gangs whose roles have minimums and topologies of their own.
#include "tests/placement/gangs_fixture.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Roles : Gangs {
  Roles() { configure({.levels = {{"rack", "rack"}}}); }

  // Adds members NAME0, NAME1 and so on. The gang needs `sub_roles` of its roles.
  void add_role(const RolePath& path, int count, int gpus, int minimum, int sub_roles,
                const std::string& suffix = "") {
    for (int i = 0; i < count; ++i) {
      MakePod pod = MakePod(path.back().name + std::to_string(i) + suffix, gpus)
                        .in_gang("g", minimum, i)
                        .controlled();
      pod.membership.rank.role = path.back().name;
      add(pod.with_roles(sub_roles, path));
    }
  }
  std::string nodes_of(const std::vector<std::string>& uids) const {
    std::string nodes;
    for (const std::string& uid : uids) {
      nodes += (pod(uid).node.empty() ? "-" : pod(uid).node) + ' ';
    }
    return nodes;
  }
};

TEST_F(Roles, ASurplusNeverFillsAnotherRolesMinimum) {
  add(MakeNode("n1", 8));
  add(MakePod("filler", 4).on("n1", {0, 1, 2, 3}));
  add_role({{"a", 1}}, 3, 1, 2, 2);
  run();
  EXPECT_TRUE(mentions(why("a0"), "needs 2 complete sub-roles"));
  add_role({{"b", 1}}, 1, 6, 2, 2);
  run();
  EXPECT_EQ(bound(), 0);
  remove("filler");
  run();
  EXPECT_EQ(nodes_of({"a0", "a1", "a2", "b0"}), "n1 n1 - n1 ");
}

TEST_F(Roles, AnyRolesThatFitMakeUpTheNumberNeeded) {
  add(MakeNode("n1", 4));
  add_role({{"a", 2}}, 2, 4, 4, 2);
  add_role({{"b", 2}}, 2, 1, 4, 2);
  add_role({{"c", 2}}, 2, 1, 4, 2);
  run();
  EXPECT_EQ(nodes_of({"a0", "b0", "b1", "c0", "c1"}), "- n1 n1 n1 n1 ");
}

TEST_F(Roles, ARoleThatCanNeverFitDoesNotKeepAnotherFromPreempting) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 4).with_priority(-1));
  run();
  add_role({{"a", 1}}, 1, 8, 1, 1);
  add_role({{"b", 1}}, 1, 4, 1, 1);
  run(5s);
  EXPECT_EQ(nodes_of({"a0", "b0"}) + evicted(), "- n1 filler");
}

TEST_F(Roles, ASmallSurplusPreemptsAlthoughALargerOneCannot) {
  add(MakeNode("n1", 6));
  add(MakePod("filler", 1).with_priority(-1));
  run();
  add_role({{"a", 1}}, 2, 4, 2, 2);
  add_role({{"b", 1}}, 2, 1, 2, 2);
  run(5s);
  EXPECT_EQ(nodes_of({"a0", "a1", "b0", "b1"}) + evicted(), "n1 - n1 n1 filler");
}

TEST_F(Roles, AnElasticReplicaStartsWholeAndIsEvictedWhole) {
  add(MakeNode("n1", 5));
  for (const char* replica : {"x", "y", "z"}) add_role({{"group", 2}, {replica, 2}}, 2, 1, 2, 1);
  run();
  EXPECT_EQ(nodes_of({"x0", "x1", "y0", "y1", "z0", "z1"}), "n1 n1 n1 n1 - - ");
  add(MakePod("urgent", 2).with_priority(1));
  run(3s);
  EXPECT_EQ(evicted(), "y0 y1");
  EXPECT_EQ(bound(), 2);
}

TEST_F(Roles, OnlyARolesOwnSurplusIsEvictedByItself) {
  add(MakeNode("n1", 4));
  add_role({{"a", 1}}, 3, 1, 2, 2);
  add_role({{"b", 1}}, 1, 1, 2, 2);
  run();
  add(MakePod("urgent", 2).with_priority(1));
  run(3s);
  EXPECT_EQ(evicted(), "a2 a1");
}

TEST_F(Roles, ALostMembersCapacityIsNotGivenToAnotherRole) {
  add(MakeNode("n1", 2));
  add_role({{"a", 1}}, 3, 1, 2, 2);
  add_role({{"b", 1}}, 1, 1, 2, 2);
  run();
  remove("b0");
  run();
  EXPECT_EQ(bound(), 1);
  add_role({{"b", 1}}, 1, 1, 2, 2, "'");
  run();
  EXPECT_EQ(nodes_of({"a0", "a1", "b0'"}), "n1 - n1 ");
}

TEST_F(Roles, EachRoleKeepsToItsOwnDomain) {
  for (const char* name : {"1a", "1b", "2a", "2b", "3a"}) {
    add(MakeNode(name, 8).label("rack", {name[0]}));
  }
  const auto in_a_rack = [](const char* name) {
    return RolePath{{.name = name, .required = {"rack"}}};
  };
  add_role(in_a_rack("a"), 2, 8, 4, 0);
  add_role(in_a_rack("b"), 2, 8, 4, 0);
  run();
  EXPECT_EQ(nodes_of({"a0", "a1", "b0", "b1"}), "1a 1b 2a 2b ");
  remove_node("2a");
  remove("b0");
  add_role(in_a_rack("b"), 1, 8, 4, 0, "'");
  run();
  EXPECT_TRUE(
      mentions(why("b0'"), "Role b of gang g needs 1 member of 8 GPUs in one rack; its own, 2,"));
}

TEST_F(Roles, APreemptorClearsADomainForEachRole) {
  for (const char* name : {"1a", "1b", "2a", "2b", "3a"}) {
    add(MakeNode(name, 8).label("rack", {name[0]}));
    add(MakePod(std::string("on") + name, 8).with_priority(name[0] == '3' ? -2 : -1));
    run();
  }
  for (const char* name : {"a", "b"}) add_role({{.name = name, .required = {"rack"}}}, 2, 8, 4, 0);
  run(5s);
  EXPECT_EQ(nodes_of({"a0", "a1", "b0", "b1"}), "1a 1b 2a 2b ");
  EXPECT_EQ(where("on3a").substr(0, 2), "3a");
}

TEST_F(Roles, AnElasticReplicaThatIsBoundInPartIsRolledBack) {
  add(MakeNode("n1", 4));
  add_role({{"group", 2}, {"x", 2}}, 2, 1, 2, 1);
  run();
  fate = [](const PodWrite& write) {
    const bool is_binding = std::holds_alternative<PodWrite::Bind>(write.action);
    return is_binding && write.pod.uid == "y1" ? Fate::refused : Fate::served;
  };
  add_role({{"group", 2}, {"y", 2}}, 2, 1, 2, 1);
  pass(5min);
  EXPECT_EQ(evicted(), "y0");
}

TEST_F(Roles, ReplicasThatAreBoundInPartDoNotMakeUpTheMinimum) {
  add(MakeNode("n1", 6));
  fate = [](const PodWrite& write) {
    const bool is_binding = std::holds_alternative<PodWrite::Bind>(write.action);
    const bool is_refused = write.pod.uid == "y1" || write.pod.uid == "z1";
    return is_binding && is_refused ? Fate::refused : Fate::served;
  };
  for (const char* replica : {"x", "y", "z"}) add_role({{"group", 4}, {replica, 2}}, 2, 1, 4, 1);
  pass(5min);
  EXPECT_EQ(bound(), 0);
}

TEST_F(Roles, UnlikeMembersAreDividedAmongModelsWithinTheLimit) {
  Settings changed = with_queues({MakeQueue("q").limited(4, "gpu/A100")});
  changed.levels = settings.levels;
  configure(changed);
  for (const char* name : {"1a", "1b", "2a"}) {
    add(MakeNode(name, 4).model("A100").label("rack", {name[0]}));
  }
  add(MakeNode("2b", 4).model("L4").label("rack", "2"));
  add(member(0, 1, 3).in_queue("q").with_roles(0, {{"head"}}));
  for (const int rank : {1, 2}) {
    add(member(rank, 3, 3).in_queue("q").with_roles(0, {{.name = "w", .required = {"rack"}}}));
  }
  run();
  EXPECT_EQ(bound(), 3);
}

TEST_F(Roles, AVictimHoldsItsRoleToItsDomainUntilItIsEvicted) {
  for (const char* name : {"1a", "2a"}) add(MakeNode(name, 4).label("rack", {name[0]}));
  const RolePath role = {{.name = "a", .required = {"rack"}}};
  add_role(role, 1, 4, 1, 0);
  run();
  add_role(role, 1, 4, 1, 0, "'");
  fate = [](const PodWrite& write) {
    return std::holds_alternative<PodWrite::Evict>(write.action) ? Fate::lost : Fate::served;
  };
  add(MakePod("urgent", 4).with_priority(1).select("rack", "1"));
  run(10s);
  EXPECT_EQ(nodes_of({"a0", "a0'"}), "1a - ");
}

TEST_F(Roles, AGangThatIsScaledUpPastTheClusterLosesItsReservation) {
  add(MakeNode("n1", 4));
  add(MakePod("filler", 1));
  run();
  for (const int rank : {0, 1}) add(member(rank, 2, 2));
  run();
  add(MakePod("small", 1));
  run();
  ASSERT_EQ(where("small"), "Reserved");
  for (const char* uid : {"g0", "g1"}) {
    edit(uid, [](PodSpec& each) { each.membership.minimum = 3; });
  }
  add(member(2, 2, 3));
  pass(1min);
  EXPECT_EQ(pod("small").node, "n1");
}

TEST_F(Roles, AGangThatLosesAllItsMembersKeepsCapacityForItsMinimums) {
  add(MakeNode("n1", 6));
  add_role({{"a", 1}}, 2, 1, 2, 2);
  add_role({{"b", 1}}, 1, 4, 2, 2);
  run();
  for (const char* uid : {"a0", "a1", "b0"}) remove(uid);
  for (const char* name : {"first", "second"}) add(MakePod(name, 1));
  run();
  EXPECT_EQ(nodes_of({"first", "second"}), "n1 - ");
}

TEST_F(Roles, AGangHasTheLowestPriorityOfItsMembers) {
  add(MakeNode("n1", 4));
  add(MakePod("middle", 4).with_priority(5));
  run();
  add(member(0, 2, 2).with_priority(9));
  add(member(1, 2, 2).with_priority(1));
  run(3s);
  EXPECT_EQ(where("g0") + evicted(), "NoRoom");
  remove("middle");
  run();
  add(MakePod("middle again", 4).with_priority(5));
  run(3s);
  EXPECT_EQ(evicted(), "g1 g0");
}

TEST_F(Roles, CompletionsThatAreDeletedStillCount) {
  struct Case {
    int completed;
    int spare;
    int bound;
  };
  for (const Case& each : {Case{0, 0, 0}, {1, 0, 0}, {2, 0, 2}, {5, 4, 0}, {6, 4, 2}}) {
    World world;
    world.add(MakeNode("n1", 4));
    for (const int rank : {2, 3}) {
      MakePod pod = member(rank, 1, 4);
      pod.membership.owner =
          Ownership{.completed = each.completed, .spare_completions = each.spare};
      world.add(pod);
    }
    world.run();
    EXPECT_EQ(bound_in(world, "g"), each.bound) << each.completed << ' ' << each.spare;
  }
}

}  // namespace
}  // namespace weft
