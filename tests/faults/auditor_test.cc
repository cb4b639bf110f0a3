// The auditor finds each kind of broken promise.
#include "tests/audit/auditor.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/support/checks.h"

namespace audit {
namespace {

const Queues& queues() {
  static const Queues value = {
      {"q", {.limit = {{kAllModels, 300}}}},
      {"r", {.guarantee = {{kAllModels, 200}}, .limit = {{kAllModels, 300}}}},
      {"s", {.guarantee = {{"A100", 400}}, .limit = {{"H100", 100}}}}};
  return value;
}

struct Seen : Pod {
  Seen(const std::string& name, int percent) : Pod{name, name.substr(0, 1), 1, "q", 0, percent} {}

  Seen& on(std::vector<int> some) { return node = "n", cards = std::move(some), *this; }
  Seen& of(int size) { return minimum = size, *this; }
  Seen& in(const std::string& its_queue) { return queue = its_queue, *this; }
  Seen& scavenging() { return is_scavenger = true, *this; }
  Seen& until(Seconds end) { return deadline = end, *this; }
  Seen& preempting(std::set<std::string> victims, int its_priority = 1) {
    return priority = its_priority, record = {{{"n", asks}}, std::move(victims)}, *this;
  }
};

TEST(TheAuditor, FindsEachBrokenPromise) {
  struct Case {
    std::string finding;
    std::vector<Pod> history;
    std::vector<std::string> evicted;
  };
  const Pod a = Seen("a", 100).on({0});
  const Pod b = Seen("b", 100).on({1});
  const Pod g0 = Seen("g0", 100).of(2).on({0});
  const Pod g1 = Seen("g1", 100).of(2).on({1});
  const std::vector<Case> cases = {
      {"b overfills card 0", {a, Seen("b", 100).on({0})}},
      {"b overfills card 0", {Seen("a", 60).on({0}), Seen("b", 50).on({0})}},
      {"a overfills card 4", {Seen("a", 100).on({4})}},
      {"not given as many cards", {Seen("a", 200).on({0})}},
      {"c takes its queue past its limit", {a, b, Seen("c", 200).on({2, 3})}},
      {"g0 was bound before its gang existed", {g0}},
      {"g is left started in part", {Seen("g1", 100).of(2), g0}},
      {"a was evicted for no one", {a}, {"a"}},
      {"a was evicted for no one", {Seen("a", 100).on({0}).until(Seconds(60))}, {"a"}},
      {"past its queue's guarantee", {a, Seen("c", 300).in("r").preempting({"a"})}},
      {"past its queue's guarantee",
       {a, Seen("b", 200).in("r").on({1, 2}), Seen("c", 100).in("r").preempting({"a"})}},
      {"past its queue's guarantee", {a, Seen("c", 100).in("s").preempting({"a"})}},
      {"c takes its queue past its limit", {Seen("c", 200).in("s").on({2, 3})}},
      {"which is a scavenger", {a, Seen("c", 100).scavenging().preempting({"a"})}},
      {"though it may not be evicted",
       {Seen("f", 100).in("").on({}), Seen("c", 100).preempting({"f"})}},
      {"whose priority is no higher", {a, Seen("c", 100).preempting({"a"}, 0)}},
      {"is a needless victim of c", {a, b, Seen("c", 100).preempting({"a", "b"})}},
      {"pods were evicted for c, and it did not start",
       {a, Seen("c", 100).preempting({"a"})},
       {"a"}},
      {"g is left evicted in part",
       {Seen("g1", 100).of(2), g0, g1, Seen("c", 200).preempting({"g0", "g1"})},
       {"g0"}}};
  for (const auto& [finding, history, evicted] : cases) {
    Auditor auditor(queues());
    auditor.see_node("n", {4, "H100"});
    for (Seconds now{}; const Pod& pod : history) {
      auditor.set_time(++now);
      auditor.see(pod);
    }
    for (const std::string& uid : evicted) {
      auditor.see_eviction(uid);
      auditor.see_gone(uid);
    }
    auditor.expect_settled();
    EXPECT_TRUE(weft::mentions(weft::join(auditor.findings(), "\n"), finding));
  }
}

// Pod a is evicted from node n for pod c, whose record is removed 100 s later with c unbound.
TEST(TheAuditor, ExcusesOnlyThePreemptionOnALostNodeAndNotForEver) {
  struct Case {
    std::string lost_node;
    int lost_at = 0;
    int outage_ends_at = 0;
    bool is_excused = false;
  };
  const std::vector<Case> cases = {
      {"n", 90, 0, true}, {"other", 90, 0, false}, {"n", 10, 0, false}, {"n", 10, 50, true}};
  for (const auto& [lost_node, lost_at, outage_ends_at, is_excused] : cases) {
    SCOPED_TRACE(lost_node + " is lost at " + std::to_string(lost_at));
    Auditor auditor(queues());
    auditor.see_node("n", {4, "H100"});
    auditor.see_node("other", {4, "H100"});
    auditor.see(Seen("a", 100).on({0}));
    auditor.see(Seen("c", 100).preempting({"a"}));
    auditor.see_eviction("a");
    auditor.see_gone("a");
    auditor.set_time(Seconds(lost_at));
    auditor.see_node_gone(lost_node);
    if (outage_ends_at > 0) auditor.see_outage(Seconds(outage_ends_at));
    auditor.set_time(Seconds(100));
    auditor.see(Seen("c", 100));
    auditor.expect_settled();
    EXPECT_EQ(auditor.findings().empty(), is_excused);
    EXPECT_EQ(auditor.excuses().at(static_cast<std::size_t>(Excuse::lost_node)),
              is_excused ? 1 : 0);
  }
}

TEST(AnExcuse, CoversOneKindOneJobAndOneNode) {
  Excuses excuses;
  excuses.grant(Excuse::refused_member, "j", "n", Seconds(0));
  EXPECT_TRUE(excuses.find({Excuse::refused_member}, {"j", {"n"}}));
  EXPECT_FALSE(excuses.find({Excuse::late_eviction}, {"j", {"n"}}));
  EXPECT_FALSE(excuses.find({Excuse::refused_member}, {"k", {"n"}}));
  EXPECT_FALSE(excuses.find({Excuse::refused_member}, {"j", {"m"}}));
  excuses.revoke({Excuse::refused_member}, "j");
  EXPECT_FALSE(excuses.find({Excuse::refused_member}, {"j", {"n"}}));
}

}  // namespace
}  // namespace audit
