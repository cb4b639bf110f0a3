// The history as the real scheduler's reports build it.
#include <gtest/gtest.h>

#include "history/load.h"
#include "history/shape.h"
#include "tests/history/records.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

class Recorded : public testing::Test, public World {
 protected:
  Recorded() {
    starting = [this](Scheduler& scheduler) {
      LivePods live = list_live_pods(history_);
      scheduler.track_pods(std::move(live.uids));
      scheduler.restore_terms(std::move(live.terms));
      scheduler.restore_runtimes(learn_runtimes(history_));
    };
    advanced = [this] { history_.apply(scheduler().take_pod_reports(its_time())); };
    restart();
  }

  void submit(PodSpec pod) {
    pod.created = now();
    add(std::move(pod));
    run(2s);
  }
  Record record(const std::string& id) const { return history_.entries().at(id).read(); }

  History history_;
};

TEST_F(Recorded, GivesASuccessorTheSameRuntimes) {
  add(MakeNode("n1", 8));
  add(MakePod("launcher", 0).in_gang("train", 3, 0).owned_by("train"));
  add(MakePod("worker-1", 2).in_gang("train", 3, 1).owned_by("train"));
  add(MakePod("worker-2", 2).in_gang("train", 3, 2).owned_by("train"));
  add(MakePod("lone", 1).owned_by("lone"));
  add(MakePod("deleted", 1).owned_by("deleted"));
  run(2s);
  terminate("deleted");
  for (const char* uid : {"lone", "worker-1", "worker-2", "launcher"}) {
    pass(10min);
    finish(uid);
    run();
  }
  const RuntimeHistory learned = scheduler().memory().runtimes;
  EXPECT_EQ(std::chrono::floor<std::chrono::minutes>(
                learned.mean_of_owner({"default", "job/train", 2, 3}).value()),
            30min);
  EXPECT_FALSE(learned.mean_of_owner({"default", "job/deleted", 1, 1}));
  restart();
  EXPECT_EQ(scheduler().memory().runtimes.means(), learned.means());
}

TEST_F(Recorded, SaysWhoReclaimedAGang) {
  configure(with_queues({MakeQueue("speech").promised(8), MakeQueue("vision")}));
  add(MakeNode("n1", 8));
  add(MakeNode("n2", 8));
  for (int i = 0; i < 2; ++i) {
    add(MakePod(fmt::format("train-{}", i), 8).in_gang("train", 2, i).in_queue("vision"));
  }
  run(2s);
  submit(MakePod("urgent", 8).in_namespace("lab").in_queue("speech"));
  finish("urgent");
  run();
  EXPECT_EQ(summarize(history_),
            "train: 2 on n1 n2, 2 Reclaimed for lab/urgent; Evicted, ended\n"
            "urgent: NoRoom, Preempting, 1 on n2; Succeeded, ended");
  const Record train = records_of(history_).at(0);
  EXPECT_EQ(train.gpus(), 16);
  EXPECT_EQ(train.queue(), "vision");
  EXPECT_EQ(train.steps(1).evicted_for_queue(), "speech");
  EXPECT_TRUE(mentions(train.steps(0).message(), "Its members are on 2 nodes"));
}

TEST_F(Recorded, KeepsTheReasonForAPlacementAsItWasAtTheBinding) {
  add(MakeNode("large", 8).model("H100"));
  add(MakeNode("small", 2).model("L4"));
  submit(MakePod("p", 2).for_at_most(1h).non_preemptible());
  remove_node("large");
  restart();
  run();
  const Record p = record("p");
  EXPECT_TRUE(mentions(p.steps(0).message(), "Compared with large, the next best node, small "));
  EXPECT_EQ(p.pods(0).model(), "L4");
  EXPECT_EQ(read_terms(p.shapes(0), p.pods(0)), pod("p").terms);
}

TEST_F(Recorded, CatchesUpWithWhatHappenedWithoutALeader) {
  add(MakeNode("n1", 4));
  for (const char* name : {"stays", "succeeds", "goes"}) submit(MakePod(name, 1));
  submit(MakePod("waits", 4));
  finish("succeeds");
  remove("goes");
  add(MakePod("foreign", 1).foreign().on("n1"));
  restart();
  run();
  EXPECT_EQ(summarize(history_),
            "stays: 1 on n1; Running\n"
            "succeeds: 1 on n1; Succeeded, ended\n"
            "goes: 1 on n1; Unknown, ended\n"
            "waits: NoRoom; Waiting");
}

TEST_F(Recorded, KeepsTheTermsOfABindingWhateverItsOwnerEdits) {
  configure(with_queues({MakeQueue("mine"), MakeQueue("theirs").promised(8)}));
  add(MakeNode("n1", 8));
  submit(MakePod("p", 8).in_queue("mine").for_at_most(1min));
  edit("p", [](PodSpec& pod) { pod.terms = {.queue = "theirs", .preemptible = false}; });
  restart();
  run();
  EXPECT_EQ(scheduler().pods().at("p").spec.terms.queue, "mine");
  pass(1min);
  EXPECT_EQ(summarize(history_), "p: 1 on n1, 1 RuntimeExceeded; Evicted, ended");
}

TEST_F(Recorded, NamesWhatElseStoppedAPod) {
  add(MakeNode("n1", 8));
  for (const char* name : {"drained", "deleted", "failed"}) submit(MakePod(name, 1));
  submit(MakePod("overran", 1).for_at_most(5s));
  edit("drained", [](PodSpec& pod) { pod.disruption = Disruption::eviction_api; });
  terminate("drained");
  terminate("deleted");
  edit("failed", [](PodSpec& pod) { pod.finished = true; });
  run(10s);
  EXPECT_EQ(summarize(history_),
            "drained: 1 on n1, 1 EvictionByEvictionAPI; Evicted, ended\n"
            "deleted: 1 on n1; Deleted, ended\n"
            "failed: 1 on n1; Failed, ended\n"
            "overran: 1 on n1, 1 RuntimeExceeded; Evicted, ended");
}

TEST_F(Recorded, CountsNeitherADrainedMemberBesideItsReplacementNorAnEvictionOfUnknownCause) {
  stops_in = [](auto&) { return 25s; };
  add(MakeNode("n1", 8));
  const auto drain = [&](const char* uid) {
    edit(uid, [](PodSpec& pod) { pod.disruption = Disruption::eviction_api; });
    terminate(uid);
  };
  for (int i = 0; i < 2; ++i) add(MakePod(fmt::format("g{}", i), 2).in_gang("g", 2, i));
  run(2s);
  drain("g0");
  run();
  submit(MakePod("again", 2).in_gang("g", 2));
  EXPECT_EQ(summarize(history_), "g: 2 on n1, 1 EvictionByEvictionAPI, 1 on n1; Running");
  EXPECT_EQ(records_of(history_).at(0).gpus(), 4);

  submit(MakePod("lone", 1));
  drain("lone");
  restart();
  run();
  EXPECT_TRUE(mentions(record("lone").steps(1).message(), "or by the previous leader"));
}

TEST(Recording, ChangesNoDecision) {
  const auto play = [](bool tracks) {
    World world;
    if (tracks) world.starting = [](Scheduler& scheduler) { scheduler.track_pods({}); };
    world.restart();
    for (int i = 0; i < 24; ++i) world.add(MakeNode(fmt::format("n{}", i), i % 3 == 0 ? 4 : 8));
    std::string places;
    for (int i = 0; i < 120; ++i) {
      MakePod pod(fmt::format("p{}", i), 1 << (i / 2 % 3));
      world.add(
          (i % 8 < 2 ? pod.in_gang(fmt::format("g{}", i / 8), 2) : pod).with_priority(i / 40));
      world.run(200ms);
    }
    world.run(5s);
    for (const auto& [uid, pod] : world.pods()) places += world.where(uid) + ' ';
    EXPECT_EQ(world.scheduler().has_pod_reports(), tracks);
    EXPECT_NE(world.evicted(), "");
    return places + world.evicted();
  };
  EXPECT_EQ(play(true), play(false));
}

}  // namespace
}  // namespace weft
