// The auditor's brute force gives the answers that the rules of guarantees and eviction call for.
#include <gtest/gtest.h>

#include "tests/audit/victims.h"

namespace audit {
namespace {

const Queues& tree() {
  static const Queues value = {{"team", {.guarantee = {{kAllModels, 600}}}},
                               {"a", {"team", {{kAllModels, 400}, {"H100", 200}}}},
                               {"b", {"team", {{kAllModels, 100}}}},
                               {"c", {.guarantee = {{kAllModels, 200}}, .limit = {{"A100", 300}}}}};
  return value;
}

// Job `name` runs on the first free cards of `node`.
struct Running {
  std::string name;
  std::string queue;
  std::string node;
  int cards = 1;
};

Snapshot make_cluster(const std::vector<Running>& jobs) {
  Snapshot snapshot{.queues = &tree(),
                    .nodes = {{"h", {4, "H100", "x", "0"}}, {"n", {4, "A100", "y", "1"}}}};
  std::map<std::string, int> taken;
  for (const auto& [name, queue, node, cards] : jobs) {
    Pod& pod = snapshot.pods.emplace_back(
        Pod{.uid = name, .job = name, .queue = queue, .asks = cards * kCard, .node = node});
    for (int i = 0; i < cards; ++i) pod.cards.push_back(taken[node]++);
  }
  return snapshot;
}

Ask ask_for(int cards, const std::string& queue, const std::string& pool) {
  return {{.job = "new", .queue = queue, .asks = cards * kCard, .pool = pool}};
}

TEST(TheBruteForce, JudgesEachNamedModelByItself) {
  const Usage usage = make_cluster({{"p", "a", "h", 3}, {"q", "a", "n", 2}}).usage();
  EXPECT_TRUE(usage.is_borrowing("a", "H100"));
  EXPECT_FALSE(usage.is_borrowing("a", "A100"));
  EXPECT_FALSE(usage.is_borrowing("team", "H100"));
  EXPECT_TRUE(
      make_cluster({{"p", "a", "h", 2}, {"q", "a", "n", 3}}).usage().is_borrowing("a", "A100"));
}

TEST(TheBruteForce, KnowsWhatKeepsAJobOffANode) {
  const std::map<std::string, std::function<void(Snapshot&, Pod&)>> obstacles = {
      {"a cordon", [](Snapshot& cluster, Pod&) { cluster.nodes["h"].is_cordoned = true; }},
      {"a failed GPU", [](Snapshot& cluster, Pod&) { cluster.nodes["h"].failed_cards = {3}; }},
      {"a failed GPU in use",
       [](Snapshot& cluster, Pod&) { cluster.nodes["h"].failed_cards = {0}; }},
      {"another scheduler's pod",
       [](Snapshot& cluster, Pod&) { cluster.pods.push_back({.node = "h"}); }},
      {"a reservation", [](Snapshot& cluster, Pod&) { cluster.withheld = {{"h", {3}, kCard}}; }},
      {"anti-affinity",
       [](Snapshot& cluster, Pod& pod) { cluster.pods[0].apart_group = pod.apart_group = "g"; }},
      {"spread",
       [](Snapshot& cluster, Pod& pod) { cluster.pods[0].spread_group = pod.spread_group = "g"; }}};
  const Snapshot cluster = make_cluster({{"p", "b", "h", 1}, {"q", "b", "n", 4}});
  EXPECT_TRUE(cluster.fits(ask_for(3, "a", "")));
  for (const auto& [name, put_in_the_way] : obstacles) {
    Snapshot changed = cluster;
    Ask ask = ask_for(3, "a", "");
    put_in_the_way(changed, ask.pod);
    EXPECT_FALSE(changed.fits(ask)) << name;
  }
  EXPECT_FALSE(make_cluster({}).fits(ask_for(4, "c", "y"))) << "a limit by model";
}

TEST(TheBruteForce, ReclaimsOnlyWhileAQueueBorrows) {
  const Snapshot three = make_cluster({{"p", "c", "h", 1}, {"q", "c", "h", 1}, {"r", "c", "h", 2}});
  EXPECT_TRUE(are_legal_and_enough(three, ask_for(3, "b", "x"), {"p", "r"}));
  EXPECT_FALSE(are_legal_and_enough(three, ask_for(4, "b", "x"), {"p", "q", "r"}));
  EXPECT_EQ(find_reclaimable(three, ask_for(4, "b", "x")), std::nullopt);
  // One job that is only partly borrowed goes whole.
  EXPECT_EQ(find_reclaimable(make_cluster({{"p", "c", "h", 4}}), ask_for(4, "b", "x")), Uids{"p"});
}

TEST(TheBruteForce, UsesAParentsGuaranteeOnlyAgainstOutsiders) {
  const Snapshot cluster = make_cluster({{"p", "a", "h", 3}, {"q", "c", "n", 3}});
  EXPECT_EQ(find_reclaimable(cluster, ask_for(2, "b", "y")), Uids{"q"});
  EXPECT_EQ(find_reclaimable(cluster, ask_for(2, "b", "x")), std::nullopt);
}

TEST(TheBruteForce, FindsANeedlessVictim) {
  const Snapshot cluster = make_cluster({{"p", "c", "h", 1}, {"q", "c", "h", 3}});
  EXPECT_EQ(find_needless(cluster, ask_for(2, "a", "x"), {"p", "q"}), "p");
  EXPECT_EQ(find_needless(cluster, ask_for(2, "a", "x"), {"q"}), std::nullopt);
}

}  // namespace
}  // namespace audit
