#include "quota/ledger.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr Time kStart(1000 * 24h);

struct Accounting : Accounts {
  explicit Accounting(std::vector<QueueSpec> queues) {
    configure(with_queues(std::move(queues)).queues, 1h);
    pass_time(kStart);
  }
  QueueId id(const std::string& name) const { return *tree().find(name); }
  Charge gpus(const std::string& queue, int count) const {
    return {{id(queue)}, {count * kWholeGpu, 0, 0}};
  }
  double left(const std::string& queue) const {
    return to_gpus(headroom({id(queue)}).bounds[kGpu].left());
  }
};

TEST(Accounts, TheTightestLimitOnTheWayUpHolds) {
  MakeQueue a = MakeQueue("a").under("top").limited(4);
  a.grants = {{{{"gpu", 3 * kWholeGpu}}, kStart + 1h}};
  Accounting accounting({MakeQueue("top").limited(10), a, MakeQueue("b").under("top")});
  EXPECT_EQ(accounting.left("a"), 7);
  accounting.add(accounting.gpus("b", 5));
  EXPECT_EQ(accounting.left("a"), 5);
  accounting.pass_time(kStart + 1h);
  EXPECT_EQ(accounting.left("a"), 4);
}

TEST(Accounts, SevenSeventhsFitALimitOfOne) {
  Accounting accounting({MakeQueue("a").limited(1)});
  const Charge seventh{{accounting.id("a")}, {parts_of_gpu(1, 7), 0, 0}};
  int admitted = 0;
  for (; !accounting.headroom(seventh.scope).find_excess(seventh.amounts); ++admitted) {
    accounting.add(seventh);
  }
  EXPECT_EQ(admitted, 7);
  EXPECT_EQ(accounting.left("a"), 0);
}

TEST(Accounts, GuaranteesShrinkToTheCapacity) {
  Accounting accounting({MakeQueue("a").promised(12), MakeQueue("b").promised(4),
                         MakeQueue("c").under("a").promised(6)});
  EXPECT_TRUE(mentions(accounting.set_capacity({8 * kWholeGpu, 0, 0}),
                       "16 GPUs and the healthy nodes have 8 GPUs"));
  EXPECT_EQ(accounting.guarantee(accounting.id("b"))[kGpu], 2 * kWholeGpu);
  EXPECT_EQ(accounting.guarantee(accounting.id("c"))[kGpu], 3 * kWholeGpu);
  EXPECT_EQ(accounting.set_capacity({16 * kWholeGpu, 0, 0}), "");
  EXPECT_EQ(accounting.guarantee(accounting.id("b"))[kGpu], 4 * kWholeGpu);
}

TEST(Accounts, AParentsGuaranteeProtectsFromOutsidersAlone) {
  Accounting accounting({MakeQueue("top").promised(8), MakeQueue("a").under("top").promised(2),
                         MakeQueue("b").under("top").promised(6), MakeQueue("outsider")});
  accounting.add(accounting.gpus("a", 8));
  EXPECT_FALSE(accounting.can_reclaim(accounting.gpus("a", 1), {accounting.id("outsider")}));
  EXPECT_TRUE(accounting.can_reclaim(accounting.gpus("a", 6), {accounting.id("b")}));
  EXPECT_FALSE(accounting.can_reclaim(accounting.gpus("a", 7), {accounting.id("b")}));
}

TEST(Accounts, StandingRemembersTheRecentPast) {
  Accounting accounting({MakeQueue("past"), MakeQueue("present"), MakeQueue("owed").promised(4)});
  const auto goes_before = [&](const std::string& a, const std::string& b) {
    return accounting.standing(accounting.id(a)) < accounting.standing(accounting.id(b));
  };
  accounting.add(accounting.gpus("past", 8));
  accounting.pass_time(kStart + 1h);
  accounting.remove(accounting.gpus("past", 8));
  accounting.add(accounting.gpus("present", 1));
  accounting.add(accounting.gpus("owed", 3));
  EXPECT_TRUE(goes_before("owed", "present"));
  EXPECT_TRUE(goes_before("present", "past"));

  Accounting restarted({MakeQueue("past")});
  restarted.pass_time(kStart + 2h);
  restarted.restore(accounting.recent_use(), kStart + 1h);
  EXPECT_DOUBLE_EQ(restarted.recent_use().at("past"), accounting.recent_use().at("past") / 2);

  accounting.pass_time(kStart + 6h);
  EXPECT_TRUE(goes_before("past", "present"));
}

TEST(Ledger, PricesUseAsItAccruesAndSplitsItAtMidnight) {
  Ledger ledger;
  Meter meter{{"q", "ns", "cc", "H100"}, 8 * kWholeGpu, 2, 500};
  ledger.set_guarantee("q", 2 * kWholeGpu, kStart - 5h);
  ledger.start(meter, kStart - 2h);
  ledger.stop(meter, kStart - 1h);
  meter.cost_per_hour = 3;
  ledger.start(meter, kStart - 1h);
  const auto pages = ledger.take_changes(kStart + 30min);
  ASSERT_EQ(pages.size(), 2U);
  const LedgerRow& first = pages.begin()->second.at(0);
  EXPECT_EQ(std::tie(first.guaranteed_gpu_hours, first.borrowed_gpu_hours, first.cost, first.kwh),
            std::tuple(4, 12, 40, 8));
  EXPECT_EQ(pages.rbegin()->second.at(0).cost, 12);
  EXPECT_TRUE(ledger.take_changes(kStart + 30min).empty());
}

TEST(Ledger, PagesAreBoundedAndAnUnreadableOneIsLeftAlone) {
  Ledger ledger;
  ledger.restore({.unreadable = {{std::chrono::floor<std::chrono::days>(kStart), 0}}});
  for (std::size_t i = 0; i < Ledger::kMaxRowsWithCostCenter + 50; ++i) {
    ledger.start({{"q", "ns", std::to_string(i)}, kWholeGpu}, kStart);
  }
  std::size_t rows = 0;
  double hours = 0;
  for (const auto& [id, page] : ledger.take_changes(kStart + 1h)) {
    EXPECT_GT(id.number, 0);
    EXPECT_LE(page.size(), Ledger::kRowsPerPage);
    rows += page.size();
    for (const LedgerRow& row : page) hours += row.borrowed_gpu_hours;
  }
  EXPECT_EQ(rows, Ledger::kMaxRowsWithCostCenter + 1);
  EXPECT_EQ(hours, Ledger::kMaxRowsWithCostCenter + 50);
}

}  // namespace
}  // namespace weft
