// Pod affinity, anti-affinity and topology spread in placement, preemption and reservations.

#include <fmt/core.h>

#include "base/text.h"
#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct RulesWorld : BusyWorld {
  static MakePod web(int gpus) { return MakePod("web", gpus).label("web"); }
  static MakePod db(int gpus) { return MakePod("db", gpus).label("db"); }
  static MakePod spread_web(int gpus) { return web(gpus).spread(pods_with("web"), "rack"); }

  // The sorted values of a node label, one for each bound pod whose name has the prefix.
  std::string spread_of(const std::string& prefix, const std::string& label = "name") const {
    std::vector<std::string> values;
    for (const auto& [uid, each] : pods()) {
      if (!uid.starts_with(prefix) || each.node.empty()) continue;
      values.push_back(nodes().at(each.node).labels.at(label));
    }
    std::ranges::sort(values);
    return join(values, " ");
  }

  int count_evicted() const {
    return evicted().empty() ? 0 : static_cast<int>(split(evicted(), ' ').size());
  }

  // Fills each node with one pod of the queue "borrower". Those on the first nodes are the
  // cheapest.
  void borrow_everything(int count, int gpus) {
    for (int i = count; i > 0; --i) {
      const std::string node = fmt::format("n{}", i);
      add(MakePod("on-" + node, gpus).select("name", node).in_queue("borrower"));
      run(2s);
    }
  }
};

struct PodAffinity : testing::Test, RulesWorld {};

TEST_F(PodAffinity, PreferredTermsOutrankPacking) {
  add_nodes(4, 8);
  start(4, web(2).rather_apart_from(pods_with("web"), "name"));
  EXPECT_EQ(spread_of("web"), "n1 n2 n3 n4");
  start(1, db(1).select("name", "n3"));
  start(1, MakePod("shy", 1).rather_apart_from(pods_with("db"), "name"));
  start(1, MakePod("fond", 1).rather_near(pods_with("db"), "name"));
  EXPECT_EQ(spread_of("shy") + ' ' + spread_of("fond"), "n1 n3");
}

TEST_F(PodAffinity, AnotherSchedulersPodsCountAndTheirTermsApply) {
  add_nodes(3, 8);
  add(MakePod("theirs", 1).foreign().on("n1").apart_from(pods_with("web"), "name"));
  add(db(0).foreign().on("n3").rather_near(pods_with("web"), "name"));
  start(2, web(7));
  EXPECT_EQ(pod("web0").node + ' ' + pod("web1").node, "n3 n2");
}

TEST_F(PodAffinity, GangsArePlacedByTheirRules) {
  const PodSelector own = pods_with("web");
  PodSpec in_pairs = spread_web(4).in_gang("g", 4);
  PodRules rules = *in_pairs.pod_rules;
  rules.spread[0].max_skew = 2;
  in_pairs.pod_rules = rules;
  in_pairs.membership.layout = Layout{.segment_size = 2, .segment_level = {"node"}};
  const std::vector<std::tuple<PodSpec, std::string, std::string>> cases = {
      {spread_web(1).in_gang("g", 4), "rack", "r0 r0 r1 r1"},
      {web(1).apart_from(own, "name").in_gang("g", 4), "name", "n1 n2 n3 n4"},
      {web(1).rather_apart_from(own, "name").in_gang("g", 4), "name", "n1 n2 n3 n4"},
      {web(4).near(own, "rack").in_gang("g", 4), "rack", "r0 r0 r0 r0"},
      {in_pairs, "name", "n1 n1 n3 n3"},
      {web(1).apart_from(own, "rack").in_gang("g", 4), "rack", ""},
  };
  for (const auto& [member, label, expected] : cases) {
    RulesWorld world;
    world.add_nodes(4, 8, 2);
    world.start(4, member);
    EXPECT_EQ(world.spread_of("web", label), expected) << world.why("web0");
  }
}

// This is what JobSet's and LeaderWorkerSet's exclusive placement adds to their pods.
TEST_F(PodAffinity, GangsWithExclusiveDomainsGetOneEach) {
  add_nodes(4, 8, 2);
  for (const std::string group : {"a", "b", "c"}) {
    const PodSelector others{LabelSelector{{"group", Requirement::Operator::exists},
                                           {"group", Requirement::Operator::not_in, {group}}},
                             {"default"}};
    start(2, MakePod(group, 1)
                 .in_gang(group, 2)
                 .label("group", group)
                 .near(pods_with("group", group), "rack")
                 .apart_from(others, "rack"));
  }
  EXPECT_EQ(spread_of("a", "rack") + ", " + spread_of("b", "rack"), "r0 r0, r1 r1");
  EXPECT_EQ(where("c0"), "PodAffinity");
  EXPECT_TRUE(mentions(
      why("c0"), "4 nodes with a conflict with its pod anti-affinity to group,group!=c by rack"));
}

TEST_F(PodAffinity, AGangThatCannotSpreadIsToldWhy) {
  add_nodes(2, 8, 1);
  start(1, MakePod("big", 8));
  start(4, spread_web(1).in_gang("g", 4));
  EXPECT_EQ(where("web0"), "PodAffinity");
  EXPECT_TRUE(mentions(why("web0"),
                       "there is capacity for 8 members in 2 domains, but its topology spread "
                       "constraint on web= by rack (maxSkew 1) allows only 1 member."));
}

TEST_F(PodAffinity, AWaitingPodIsTriedAgainWhenItsRuleIsMet) {
  const PodSpec fond = web(1).near(pods_with("db"), "name");
  const PodSpec shy = web(1).apart_from(pods_with("db"), "name");
  const PodSelector red_db{pods_with("db").labels, {}, pods_with("team", "red").labels};
  const PodSpec plain = MakePod("db", 0).foreign().on("n1");
  const PodSpec labelled = db(0).foreign().on("n1");
  const auto relabel = [](const std::string& uid, const Labels& labels) {
    return [=](World& world) {
      world.edit(uid, [&](PodSpec& each) { each.membership.labels = labels; });
    };
  };
  const std::vector<std::tuple<std::string, PodSpec, PodSpec, std::function<void(World&)>>> cases =
      {
          {"a pod appears", plain, fond,
           [](World& world) { world.add(MakePod("new", 0).label("db").foreign().on("n1")); }},
          {"a pod is placed", plain, fond,
           [](World& world) { world.add(MakePod("new", 0).label("db")); }},
          {"a pod gains a label", plain, fond, relabel("db", {{"db", ""}})},
          {"a pod loses a label", labelled, shy, relabel("db", {})},
          {"a pod leaves", labelled, shy, [](World& world) { world.remove("db"); }},
          {"it loses a label", db(0).foreign().on("n1").apart_from(pods_with("web"), "name"),
           web(1), relabel("web", {})},
          {"a namespace gains a label", labelled, web(1).near(red_db, "name"),
           [](World& world) { world.scheduler().set_namespace("default", {{"team", "red"}}); }},
      };
  for (const auto& [name, running, waiting, change] : cases) {
    BusyWorld world;
    world.add_nodes(1, 8);
    world.add(running);
    world.add(waiting);
    world.run(2s);
    EXPECT_EQ(world.where("web"), "PodAffinity") << name;
    change(world);
    world.run();
    EXPECT_EQ(world.where("web"), "n1:0") << name;
  }
}

TEST_F(PodAffinity, ARepelledPodDoesNotHoldUpOthersOfItsSize) {
  add_nodes(1, 1);
  start(1, MakePod("first", 1));
  start(1, web(1));
  start(1, MakePod("plain", 1));
  add(db(0).foreign().on("n1").apart_from(pods_with("web"), "name"));
  finish("first0");
  run();
  EXPECT_EQ(where("plain0"), "n1:0");
}

TEST_F(PodAffinity, AHoldThatReliesOnAnotherWaitsForItsTurn) {
  kube_scheduler_runs = false;
  add_nodes(2, 8, 1);
  start(3, spread_web(1));
  const auto filter = [this](const std::string& uid) {
    return scheduler().filter({.uid = uid, .offered = {"n1", "n2"}}, now()).value().node;
  };
  EXPECT_EQ(pod("web2").nominated_node, "");
  EXPECT_EQ(filter("web2"), "");
  EXPECT_EQ(filter("web1") + filter("web0"), "n2n1");
  run();
  EXPECT_EQ(pod("web2").nominated_node, "n1");
  EXPECT_EQ(filter("web2"), "n1");
}

TEST_F(PodAffinity, ReplicasThatSpreadReclaimInEveryDomain) {
  for (const int gang_size : {0, 4}) {
    // With the larger guarantee, only four of the borrower's pods may be evicted.
    for (const int borrowers_guarantee : {0, 16}) {
      RulesWorld world;
      world.stops_in = [](const PodSpec& each) { return each.node < "n5" ? 2s : 20s; };
      world.configure(with_queues(
          {MakeQueue("owner").promised(16), MakeQueue("borrower").promised(borrowers_guarantee)}));
      world.add_nodes(8, 4, 4);
      world.borrow_everything(8, 4);
      MakePod replica = spread_web(4).in_queue("owner");
      world.start(4, gang_size > 0 ? replica.in_gang("g", gang_size) : replica);
      world.run(40s);
      EXPECT_EQ(world.spread_of("web", "rack"), "r0 r0 r1 r1")
          << gang_size << ' ' << borrowers_guarantee;
      EXPECT_EQ(world.count_evicted(), 4) << gang_size << ' ' << borrowers_guarantee;
    }
  }
}

TEST_F(PodAffinity, AVictimsPresenceDoesNotRuleOutItsNode) {
  add_nodes(2, 8);
  start(2, web(1).apart_from(pods_with("web"), "name"));
  add(web(1).apart_from(pods_with("web"), "name").with_priority(9));
  run(3s);
  EXPECT_EQ(count_evicted(), 1);
  EXPECT_NE(pod("web").node, "");
}

TEST_F(PodAffinity, APodThatRepelsFromAnotherNodeIsEvictedToo) {
  add_nodes(2, 4);
  start(1, db(1).select("name", "n1").apart_from(pods_with("web"), "rack"));
  start(1, MakePod("safe", 3).select("name", "n1").with_priority(99));
  start(1, MakePod("low", 4));
  add(web(4).with_priority(9));
  run(3s);
  EXPECT_EQ(evicted(), "db0 low0");
  EXPECT_EQ(pod("web").node, "n2");
}

TEST_F(PodAffinity, ThePodThatThePreemptorNeedsIsNoVictim) {
  add_nodes(1, 4);
  start(1, MakePod("dear", 2).with_priority(5));
  start(1, db(2));
  add(web(2).near(pods_with("db"), "name").with_priority(9));
  run(3s);
  EXPECT_EQ(evicted(), "dear0");
  EXPECT_EQ(pod("web").node, "n1");
}

TEST_F(PodAffinity, AffinityToNoPodEvictsAndReservesNothing) {
  add_nodes(2, 4);
  start(7, MakePod("low", 1));
  start(2, web(4).near(pods_with("db"), "name").with_priority(9));
  run(5s);
  start(1, MakePod("later", 1));
  EXPECT_EQ(evicted(), "");
  EXPECT_EQ(count_bound("later"), 1);
  EXPECT_EQ(where("web0"), "PodAffinity");
  EXPECT_TRUE(
      mentions(why("web0"), "2 nodes with no pod that meets its pod affinity to db= by name"));
}

TEST_F(PodAffinity, APreemptorsReservationRepelsLikeItsPod) {
  stops_in = [](auto&) { return 5s; };
  add_nodes(1, 8);
  start(1, MakePod("low", 6));
  add(web(4).apart_from(pods_with("db"), "name").with_priority(9));
  run(2s);
  add(db(0));
  run(8s);
  EXPECT_EQ(pod("web").node, "n1");
  EXPECT_EQ(where("db"), "PodAffinity");
}

TEST_F(PodAffinity, AQueueHeadsReservationRepelsLikeItsPod) {
  add_nodes(1, 8);
  start(1, MakePod("running", 6));
  start(1, web(8).apart_from(pods_with("db"), "name"));
  start(1, db(0));
  EXPECT_EQ(where("db0"), "Reserved");
  finish("running0");
  run();
  EXPECT_EQ(pod("web0").node, "n1");
}

}  // namespace
}  // namespace weft
