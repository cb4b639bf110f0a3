#include "quota/ledger.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr Time kStart(1000 * 24h);
constexpr std::array<Dimensions, 1> kAnyModel{0};

struct Accounting : Accounts {
  explicit Accounting(std::vector<QueueSpec> queues) {
    configure(with_queues(std::move(queues)).queues, 1h);
    pass_time(kStart);
  }
  QueueId id(const std::string& name) const { return *tree().find(name); }
  Charge gpus(const std::string& queue, int count, const std::string& model = "") const {
    return {{id(queue)}, {count * kWholeGpu, 0, 0, tree().models_of(model)}};
  }
  double left(const std::string& queue) const {
    return to_gpus(headroom({id(queue)}).gpus_left(0));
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

TEST(Accounts, LostCapacityShrinksGuaranteesForTheOrderAlone) {
  Accounting accounting({MakeQueue("a").promised(12), MakeQueue("b").promised(4)});
  const QueueId b = accounting.id("b");
  const auto is_ahead_as_guaranteed = [&] {
    return accounting.standing(b, {0, kAnyModel})[0].first == 0;
  };
  accounting.add(accounting.gpus("b", 3));
  EXPECT_TRUE(mentions(accounting.set_capacity({8 * kWholeGpu, 0, 0}),
                       "16 GPUs and the healthy nodes have 8 GPUs"));
  EXPECT_FALSE(is_ahead_as_guaranteed());
  EXPECT_EQ(accounting.find_guarantor(b, {kWholeGpu, kAnyModel}), b);
  EXPECT_EQ(accounting.how_borrowed(accounting.gpus("b", 1), accounting.id("a")), Borrowed::none);
  EXPECT_EQ(accounting.headroom({b, /*non_preemptible=*/true}).gpus_left(0), 4 * kWholeGpu);
  EXPECT_EQ(accounting.set_capacity({16 * kWholeGpu, 0, 0}), "");
  EXPECT_TRUE(is_ahead_as_guaranteed());
}

TEST(Accounts, AParentsGuaranteeProtectsFromOutsidersAlone) {
  Accounting accounting({MakeQueue("top").promised(8), MakeQueue("a").under("top").promised(2),
                         MakeQueue("b").under("top").promised(6), MakeQueue("outsider")});
  const auto how_borrowed = [&](int gpus, const std::string& from) {
    return accounting.how_borrowed(accounting.gpus("a", gpus), accounting.id(from));
  };
  accounting.add(accounting.gpus("a", 8));
  EXPECT_EQ(how_borrowed(1, "outsider"), Borrowed::none);
  EXPECT_EQ(how_borrowed(6, "b"), Borrowed::wholly);
  EXPECT_EQ(how_borrowed(7, "b"), Borrowed::partly);
}

TEST(Accounts, BorrowingIsJudgedModelByModel) {
  struct Case {
    std::string name;
    std::vector<QueueSpec> queues;  // The first is judged, and the last runs the pods.
    int h100s;
    int a100s;
    int borrowed;
  };
  const MakeQueue by_model = MakeQueue("m").under("top").promised(8, "gpu/H100");
  const std::vector<Case> cases = {
      {"another model than the one guaranteed", {MakeQueue("q").promised(8, "gpu/H100")}, 0, 8, 8},
      {"over one model and under another",
       {MakeQueue("q").promised(8, "gpu/H100").promised(8, "gpu/A100")},
       10,
       2,
       2},
      {"other models get what the named one leaves",
       {MakeQueue("q").promised(16).promised(8, "gpu/H100")},
       4,
       13,
       1},
      {"over the model and within the total",
       {MakeQueue("q").promised(16).promised(8, "gpu/H100")},
       12,
       0,
       4},
      {"a parent that states no model, at its guarantee",
       {MakeQueue("top").promised(16), by_model},
       16,
       0,
       0},
      {"a parent with the sum of a model and a plain guarantee",
       {MakeQueue("top"), by_model, MakeQueue("p").under("top").promised(4)},
       13,
       0,
       1},
      {"a parent whose children all name the model",
       {MakeQueue("top"), MakeQueue("q").under("top").promised(16).promised(8, "gpu/H100")},
       12,
       0,
       4}};
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    Accounting accounting(each.queues);
    accounting.add(accounting.gpus(each.queues.back().name, each.h100s, "H100"));
    accounting.add(accounting.gpus(each.queues.back().name, each.a100s, "A100"));
    EXPECT_EQ(accounting.guarantee_use(0).borrowed(), each.borrowed * kWholeGpu);
  }
}

TEST(Ledger, AGuaranteeCoversOnlyItsModelAndNoScavenger) {
  constexpr Dimensions kH100 = 1U << kFirstModel;
  Ledger ledger;
  ledger.set_guarantee("q", {{}, {}, {}, 8 * kWholeGpu}, kStart);
  ledger.start({{"q", "ns", "", "A100"}, 4 * kWholeGpu}, kStart);
  ledger.start({{"q", "ns", "", "H100"}, 2 * kWholeGpu, 0, 0, kH100}, kStart);
  ledger.start({{"q", "ns", "", "H100"}, kWholeGpu, 0, 0, kH100, /*is_scavenger=*/true}, kStart);
  const std::vector<LedgerRow> rows = ledger.take_changes(kStart + 1h).begin()->second;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(std::tie(rows[0].guaranteed_gpu_hours, rows[0].borrowed_gpu_hours), std::tuple(0, 4));
  EXPECT_EQ(std::tie(rows[1].guaranteed_gpu_hours, rows[1].borrowed_gpu_hours), std::tuple(2, 1));
}

TEST(Accounts, StandingRemembersTheRecentPast) {
  Accounting accounting({MakeQueue("past"), MakeQueue("present"), MakeQueue("owed").promised(4)});
  const auto goes_before = [&](const std::string& a, const std::string& b) {
    return accounting.standing(accounting.id(a), {0, kAnyModel}) <
           accounting.standing(accounting.id(b), {0, kAnyModel});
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
  ledger.set_guarantee("q", {2 * kWholeGpu, {}, {}}, kStart - 5h);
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
