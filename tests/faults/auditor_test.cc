// The auditor finds each kind of broken promise.
#include "tests/audit/auditor.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/support/checks.h"

namespace audit {
namespace {

struct Seen : Pod {
  Seen(const std::string& name, int percent) : Pod{name, name.substr(0, 1), 1, "q", 0, percent} {}

  Seen& on(std::vector<int> some) { return node = "n", cards = std::move(some), *this; }
  Seen& of(int size) { return minimum = size, *this; }
  Seen& claiming(std::set<std::string> victims, int its_priority = 1) {
    return priority = its_priority, claim = {{{"n", asks}}, std::move(victims)}, *this;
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
      {"whose priority is no higher", {a, Seen("c", 100).claiming({"a"}, 0)}},
      {"is a needless victim of c", {a, b, Seen("c", 100).claiming({"a", "b"})}},
      {"pods were evicted for c, and it did not start", {a, Seen("c", 100).claiming({"a"})}, {"a"}},
      {"g is left evicted in part",
       {Seen("g1", 100).of(2), g0, g1, Seen("c", 200).claiming({"g0", "g1"})},
       {"g0"}}};
  for (const auto& [finding, history, evicted] : cases) {
    Auditor auditor({{"q", {0, 300}}});
    auditor.see_node("n", 4);
    for (const Pod& pod : history) auditor.see(pod);
    for (const std::string& uid : evicted) {
      auditor.see_eviction(uid);
      auditor.see_gone(uid);
    }
    auditor.expect_settled();
    EXPECT_TRUE(weft::mentions(weft::join(auditor.findings(), "\n"), finding));
  }
}

}  // namespace
}  // namespace audit
