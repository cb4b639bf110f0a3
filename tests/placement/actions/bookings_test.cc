// Bookings of GPUs for a queue. The tests begin at 01:00.

#include "tests/placement/actions/windows_fixture.h"

namespace weft {
namespace {

struct Bookings : testing::Test, WindowWorld {
  Bookings() {
    Settings base = with_queues({MakeQueue("org"), MakeQueue("train").under("org"),
                                 MakeQueue("eval"), MakeQueue("small").limited(4)});
    base.levels = {{"rack", "rack"}};
    configure(base);
  }

  static MakePod own(const std::string& name, int gpus) {
    return MakePod(name, gpus).in_queue("train");
  }
};

TEST_F(Bookings, KeepWholeNodesLetShortWorkBackfillAndEndByThemselves) {
  add_nodes(3, 8);
  set_windows({booking("org", 16, 2h, 6h)});
  start(12, MakePod("endless", 1));
  start(2, MakePod("short", 8).for_at_most(1h));
  EXPECT_EQ(count_bound("endless"), 8);
  EXPECT_EQ(count_bound("short"), 2);
  pass_until(2h);
  EXPECT_EQ(where("endless9"), "Booked");
  EXPECT_TRUE(mentions(why("endless9"), "kept for queue org by booking for-org"));
  EXPECT_EQ(marked_nodes().size(), 2U);
  start(2, own("g", 8).in_gang("g", 2));
  EXPECT_EQ(count_bound("g"), 2);
  remove("g0");
  remove("g1");
  pass_until(6h - 5s);
  EXPECT_EQ(count_bound("endless"), 8);
  pass(10s);
  EXPECT_EQ(count_bound("endless"), 12);
  EXPECT_EQ(evicted(), "short0 short1");
}

TEST_F(Bookings, ShrinkByWhatTheQueueUsesElsewhere) {
  add_nodes(3, 8);
  set_windows({booking("train", 8, -1h, 6h)});
  start(1, own("own", 8).select("name", "n3"));
  run(2s);
  start(3, MakePod("other", 8));
  EXPECT_EQ(count_bound("other"), 2);
  finish("own0");
  run(3s);
  EXPECT_EQ(where("other2"), "Booked");
  EXPECT_EQ(evicted(), "");
}

TEST_F(Bookings, EvictTheCheapestWorkAtTheStartAndNoMore) {
  add_nodes(5, 8);
  start(1, MakePod("fixed", 8).non_preemptible().select("name", "n1"));
  start(2, MakePod("g", 8).in_gang("g", 2));
  start(1, MakePod("scavenger", 8).scavenger());
  start(1, MakePod("large", 4));
  start(2, MakePod("little", 2));
  set_windows({booking("train", 12, 1h, 6h)});
  pass_until(1h - 5s);
  EXPECT_EQ(evicted(), "");
  pass(10s);
  EXPECT_EQ(count_bound("scavenger"), 1) << "it stays until the queue wants its GPUs";
  EXPECT_EQ(count_bound("large") * 4 + count_bound("little") * 2, 4);
  EXPECT_EQ(count_bound("g") + count_bound("fixed"), 3);
  const std::string victim = evicted().substr(0, evicted().find(' '));
  EXPECT_TRUE(mentions(told(victim, "EvictedForBooking"), "for queue train"));
  start(3, own("own", 4));
  run(3s);
  EXPECT_EQ(count_bound("own"), 3);
}

TEST_F(Bookings, EvictOneGangWhereThatFreesEnough) {
  add_nodes(4, 8);
  for (const char* name : {"n1", "n3"}) {
    add(MakePod(std::string("a") + name, 8).in_gang("a", 2).select("name", name));
  }
  for (const char* name : {"n2", "n4"}) {
    add(MakePod(std::string("b") + name, 8).in_gang("b", 2).select("name", name));
  }
  run();
  set_windows({booking("train", 16, 1h, 6h)});
  pass_until(1h + 5s);
  EXPECT_EQ(evicted(), "an1 an3");
}

TEST_F(Bookings, RespectDisruptionBudgetsAndSayWhatIsInTheWay) {
  add_nodes(1, 8);
  PdbSpec budget{"b", "default", "b", {{{"guarded", Requirement::Operator::exists}}}, 0};
  add(budget);
  start(1, MakePod("guarded", 4).label("guarded"));
  start(1, MakePod("fixed", 2).non_preemptible());
  start(1, MakePod("plain", 2));
  set_windows({booking("train", 8, 1h, 6h)});
  pass_until(1h + 1min);
  EXPECT_EQ(evicted(), "plain0");
  EXPECT_TRUE(mentions(told("windows", "WindowBlocked"),
                       "2 pods that weft may not evict: default/fixed0 on n1, default/guarded0"));
  budget.disruptions_allowed = 1;
  scheduler().upsert_pdb(budget);
  pass(1min);
  EXPECT_TRUE(scheduler().pods().at("guarded0").is_victim() ||
              scheduler().pods().at("guarded0").refusals > 0);
}

TEST_F(Bookings, SurviveAFailoverASettingsChangeAndALostNode) {
  add_nodes(3, 8);
  set_windows({booking("train", 8, -1h, 6h)});
  start(3, MakePod("other", 8));
  restart();
  run(3s);
  settings.max_wait = 1h;
  configure(settings);
  run(3s);
  EXPECT_EQ(where("other2"), "Booked");
  EXPECT_EQ(evicted(), "");
  remove_node("n1");
  run(3s);
  EXPECT_EQ(count_bound("other"), 1);
  start(1, own("own", 8));
  EXPECT_EQ(count_bound("own"), 1);
}

TEST_F(Bookings, StayInOneDomainAmongTheSelectedNodes) {
  add_nodes(6, 8, 2);
  add(MakeNode("n5", 8).label("rack", "r2").label("name", "n5").taint("broken"));
  start(1, MakePod("fixed", 1).non_preemptible().select("name", "n1"));
  Window window = booking("train", 16, 1h, 6h);
  window.topology = "rack";
  Window narrow = booking("eval", 8, 1h, 6h);
  narrow.selector = {{"name", "n6"}};
  set_windows({window, narrow});
  start(4, MakePod("other", 8));
  EXPECT_EQ(count_bound("other"), 1);
  EXPECT_EQ(pod("other0").node, "n2");
  pass_until(1h + 5s);
  start(2, own("g", 8).in_gang("g", 2).within("rack"));
  EXPECT_EQ(count_bound("g"), 2);
}

TEST_F(Bookings, ShareGpusOnlyIfTheyDoNotOverlap) {
  add_nodes(1, 8);
  set_windows(
      {booking("train", 4, 1h, 2h), booking("eval", 2, 90min, 3h), booking("org", 4, 4h, 5h)});
  start(8, MakePod("other", 1));
  EXPECT_EQ(count_bound("other"), 2);
}

TEST_F(Bookings, KeepTheModelsThatTheQueueMayUseOrIsGuaranteed) {
  add(MakeNode("big", 8).model("H100"));
  add(MakeNode("small", 8).model("L40S"));
  start(1, MakePod("busy", 8).select("nvidia.com/gpu.product", "H100"));
  for (const QueueSpec& queue : {QueueSpec(MakeQueue("train").limited(0, "gpu/L40S")),
                                 QueueSpec(MakeQueue("train").promised(2, "gpu/H100"))}) {
    configure(with_queues({queue}));
    set_windows({booking("train", 8, 1h, 6h)});
    const WindowReservation& booked = scheduler().reservations().windows().all().front();
    ASSERT_EQ(booked.allocations.size(), 1U);
    EXPECT_EQ(booked.allocations[0].node, scheduler().cluster().find("big"));
  }
}

TEST_F(Bookings, EvictNothingMoreOnceOpenEvenIfEveryNodeIsTainted) {
  for (const char* name : {"n1", "n2", "n3"}) {
    add(MakeNode(name, 8).label("name", name).taint("sku"));
  }
  set_windows({booking("train", 8, -1h, 6h)});
  start(1, own("own", 4).tolerate("sku").select("name", "n3"));
  start(20, MakePod("other", 1).tolerate("sku"));
  const int others = count_bound("other");
  for (int i = 0; i < 8; ++i) {
    const std::string uid = "other" + std::to_string(i);
    if (pod(uid).node.empty()) continue;
    finish(uid);
    start(1,
          own("brief" + std::to_string(i) + '-', 1).tolerate("sku").select("name", pod(uid).node));
    run(2s);
  }
  finish("own0");
  run(5s);
  EXPECT_EQ(others, 16);
  EXPECT_EQ(evicted(), "");
}

TEST_F(Bookings, LetARunningGangReplaceAMemberUntilTheyBegin) {
  add_nodes(2, 8);
  start(2, MakePod("g", 8).in_gang("g", 2).controlled());
  for (const Window& window : {booking("train", 16, 40h, 42h), maintenance({}, 40h, 42h)}) {
    set_windows({window});
    remove("g1");
    add(MakePod("g1", 8).in_gang("g", 2, 1).controlled());
    start(1, MakePod(window.name, 8));
    run(3s);
    EXPECT_EQ(count_bound("g"), 2) << window.name;
    EXPECT_EQ(count_bound(window.name), 0);
  }
}

TEST_F(Bookings, KeepNothingBeyondTheHorizonOrTheLimit) {
  add_nodes(1, 8);
  set_windows({booking("train", 4, 100h, 120h), booking("small", 8, 1h, 2h)});
  start(8, MakePod("other", 1));
  EXPECT_EQ(count_bound("other"), 4);
}

TEST_F(Bookings, LendUnusedGpusToScavengersUntilTheQueueWantsThem) {
  add_nodes(1, 8);
  set_windows({booking("train", 8, -1h, 6h)});
  start(1, MakePod("scavenger", 8).scavenger());
  pass(5min);
  EXPECT_EQ(count_bound("scavenger"), 1);
  start(1, own("own", 8));
  run(3s);
  EXPECT_EQ(count_bound("own"), 1);
}

TEST_F(Bookings, GiveAPreemptorNoVictimOnTheBookedGpus) {
  add_nodes(1, 8);
  set_windows({booking("train", 8, 2h, 6h)});
  start(1, MakePod("short", 8).for_at_most(1h));
  start(1, MakePod("urgent", 8).with_priority(9));
  run(3s);
  EXPECT_EQ(evicted(), "");
  EXPECT_TRUE(mentions(why("urgent0"), "kept for queue train by booking for-train"));
  EXPECT_TRUE(mentions(why("urgent0"), "expected to start by 1970-01-01T07:00:00Z"));
}

TEST_F(Bookings, AreNotKeptFromTheirQueueByAHeadThatWaitsForTheirEnd) {
  add_nodes(1, 8);
  set_windows({booking("train", 8, -1h, 6h)});
  start(1, MakePod("head", 8));
  start(1, own("own", 8));
  EXPECT_EQ(count_bound("own"), 1);
}

}  // namespace
}  // namespace weft
