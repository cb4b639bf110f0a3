// What other threads read does not wait for the loop.
#include "server/loop.h"

#include <latch>

#include "base/clock.h"
#include "server/questions.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct BlockedLoop : testing::Test {
  BlockedLoop() {
    loop.ask([](Scheduler& scheduler, Time now) {
      scheduler.upsert_node(MakeNode("n1", 1));
      scheduler.upsert_pod(MakePod("held", 1), now);
      scheduler.upsert_pod(MakePod("large", 2), now);
      scheduler.start(now);
    });
    while (!loop.verdicts().is_started() || !stats.get()) sleep_for(1ms);
    loop.post([this](Scheduler&, Time) {
      is_blocked.count_down();
      is_released.wait();
    });
    is_blocked.wait();
  }
  ~BlockedLoop() override { is_released.count_down(); }

  std::latch is_blocked{1};
  std::latch is_released{1};
  Metrics metrics;
  Loop loop{metrics, wall_now, [](Effect&) {}};
  PublishedStats stats{loop};
};

TEST_F(BlockedLoop, StillGivesVerdicts) {
  EXPECT_EQ(loop.verdicts().find("held", 0s).value_or(Verdict()).node, "n1");
  EXPECT_TRUE(mentions(loop.verdicts().find("large", 0s).value_or(Verdict()).refusal, "NeverFits"));
  EXPECT_EQ(loop.verdicts().find("unseen", 1ms), std::nullopt);
}

TEST_F(BlockedLoop, StillGivesItsLastStatistics) { EXPECT_EQ(stats.get()->held_pods, 1); }

TEST_F(BlockedLoop, ShowsForHowLongItHasMadeNoProgress) {
  sleep_for(20ms);
  EXPECT_GE(loop.busy_for(), 19ms);
}

}  // namespace
}  // namespace weft
