#include <random>

#include "codec/stored/memory.h"
#include "query/answers.h"
#include "tests/query/offline_service.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

TEST(Snapshot, LeavesOutWhatMayBeSecret) {
  const OfflineService queries = {
      Manifest::node("n1", 1),
      Manifest::pod("p", 1)
          .label("env", "prod")
          .annotate("kubectl.kubernetes.io/last-applied-configuration", "hunter2")
          .merge(R"({"spec":{"volumes":[{"name":"v","csi":{"volumeAttributes":{"k":"hunter2"}}}],
            "initContainers":[{"name":"i","args":["hunter2"],
            "env":[{"name":"KEY","value":"hunter2"},{"name":"PET_NNODES","value":"4"}]}]}})"),
      Manifest(
          R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"app","namespace":"default"},"data":{"k":"hunter2"}})"),
      Manifest::settings("teams", "evictions: false")};
  EXPECT_FALSE(mentions(queries.snapshot(), "hunter2"));
  for (const char* kept : {"PET_NNODES", R"("env":"prod")", "evictions: false"}) {
    EXPECT_TRUE(mentions(queries.snapshot(), kept));
  }
}

TEST(Snapshot, RefusesWhatIsNotOne) {
  const std::string good = OfflineService{Manifest::node("n1", 1)}.snapshot();
  const std::map<std::string, std::string> cases = {
      {replaced(good, "\n", "\r\n"), "(accepted)"},
      {good.substr(0, good.size() / 2), "not a whole snapshot"},
      {R"({"kind":"List"})", "not a snapshot"},
      {replaced(good, R"("version":1)", R"("version":2)"), "it has version 2"},
      {replaced(good, "2026-03-10T12", "noon"), "takenAt"}};
  for (const auto& [text, complaint] : cases) {
    EXPECT_TRUE(mentions(refusal_of([&text = text] { std::ignore = Snapshot(text); }), complaint));
  }
}

// Pods of many shapes come and go, members are lost, and queues borrow and reclaim.
class History {
 public:
  explicit History(unsigned seed) : random_(seed) {
    world.configure(with_queues({MakeQueue("a").promised(16), MakeQueue("b").promised(16)}));
    for (int i = 0; i < 6; ++i) {
      world.add(MakeNode(fmt::format("n{}", i), 8).cpus(32 + 16 * pick(3)));
    }
  }

  PodSpec make_pod() {
    MakePod pod(fmt::format("p{}", ++made_), 1 << pick(4));
    pod.created = world.now();
    return pod.cpus(1 + 8 * pick(4)).in_queue(pick(2) == 0 ? "a" : "b").with_priority(pick(2));
  }

  void step() {
    if (pick(3) == 0 && !world.pods().empty()) {
      world.remove(std::string(
          std::next(world.pods().begin(), pick(static_cast<int>(world.pods().size())))->first));
    } else if (pick(4) == 0) {
      const std::string gang = fmt::format("g{}", ++made_);
      for (int rank = 0; rank < 2; ++rank) {
        MakePod member(fmt::format("{}-{}", gang, rank), 2);
        member.created = world.now();
        world.add(member.in_gang(gang, 2, rank).in_queue("a").controlled());
      }
    } else {
      world.add(make_pod());
    }
    world.run(4s);
  }

  World world;

 private:
  int pick(int choices) { return static_cast<int>(random_() % static_cast<unsigned>(choices)); }

  std::mt19937 random_;
  int made_ = 0;
};

TEST(Replay, GivesTheDecisionThatTheSchedulerThenGives) {
  int placed = 0;
  int with_reservations = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    History history(seed);
    for (unsigned step = 0; step < 8 + seed % 20; ++step) history.step();
    StateSnapshot state = history.world.scheduler().snapshot();
    state.as_of = history.world.now();
    const JsonDocument memory(encode_memory(state.memory));
    state.memory = decode_memory(memory.root());
    with_reservations += state.memory.recovery.reservations.empty() ? 0 : 1;

    const PodSpec pod = history.make_pod();
    const v1::Workload plan = try_out(std::move(state), {{pod}}).workloads(0);
    history.world.add(pod);
    history.world.run(3s);
    const std::string outcome = history.world.where(pod.ref.uid);
    if (plan.reason() == "Preempting") {
      EXPECT_EQ(history.world.pod(pod.ref.uid).node, plan.members(0).node()) << seed;
    } else if (plan.reason().empty()) {
      GpuSet gpus;
      for (const int gpu : plan.members(0).gpus()) gpus.add(static_cast<GpuIndex>(gpu));
      EXPECT_EQ(outcome, plan.members(0).node() + ':' + gpus.to_string()) << seed;
      ++placed;
    } else {
      EXPECT_EQ(outcome, plan.reason()) << seed;
    }
  }
  EXPECT_GT(placed, 50);
  EXPECT_GT(with_reservations, 20);
}

TEST(Replay, AskingChangesNoDecision) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    History asked(seed);
    History left_alone(seed);
    for (int step = 0; step < 40; ++step) {
      asked.step();
      left_alone.step();
      for (const auto& [uid, pod] : asked.world.pods()) {
        explain_live(asked.world.scheduler(), Selector("default", uid), asked.world.now());
        ASSERT_EQ(asked.world.where(uid), left_alone.world.where(uid)) << seed;
      }
    }
    EXPECT_EQ(asked.world.evicted(), left_alone.world.evicted()) << seed;
  }
}

}  // namespace
}  // namespace weft
