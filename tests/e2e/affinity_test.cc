// Pod affinity, topology spread and pods that kube-scheduler refuses, through the real
// kube-scheduler.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "topology/levels.h"

namespace weft {
namespace {

// The shortest hold that can run out lasts 12 s.
constexpr Duration kWellWithinAHold = 6s;

class Affinity : public RealCluster {
 protected:
  Affinity() {
    create_for_this_test(Manifest(
        R"({"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass","metadata":{"name":"high"},"value":100})"));
  }

  // They are named a1, b2, a3 and so on, after their zones.
  void add_nodes(int count, int gpus) {
    for (int i = 1; i <= count; ++i) {
      const std::string zone = i % 2 == 1 ? "a" : "b";
      create(Manifest::node(zone + std::to_string(i), gpus).label("zone", zone));
    }
  }

  void add_pods(const std::string& prefix, int count, Manifest like) {
    for (int i = 0; i < count; ++i) {
      create(like.merge(fmt::format(R"({{"metadata":{{"name":"{}-{}"}}}})", prefix, i)));
    }
  }

  static Manifest web(int gpus) { return Manifest::pod("web", gpus).label("app", "web"); }
  static Manifest urgent(Manifest pod) {
    return pod.merge(R"({"spec":{"priorityClassName":"high"}})");
  }

  static std::string term(const std::string& app, std::string_view key) {
    return fmt::format(R"({{"topologyKey":"{}","labelSelector":{{"matchLabels":{{"app":"{}"}}}}}})",
                       key, app);
  }
  static std::string affinity(const std::string& kind, const std::string& when,
                              const std::string& term) {
    return fmt::format(
        R"({{"spec":{{"affinity":{{"{}":{{"{}DuringSchedulingIgnoredDuringExecution":[{}]}}}}}}}})",
        kind, when, term);
  }
  static Manifest spread_by_zone(Manifest pod) {
    return pod.merge(R"({"spec":{"topologySpreadConstraints":[{"topologyKey":"zone","maxSkew":1,
        "whenUnsatisfiable":"DoNotSchedule","labelSelector":{"matchLabels":{"app":"web"}}}]}})");
  }

  void reclaim_for_four_replicas(const Manifest& replica) {
    create(Manifest::settings("quotas",
                              "queues: [{name: serving, guaranteed: {gpu: 16}}, {name: batch}]"));
    add_nodes(8, 4);
    add_pods("batch", 8, Manifest::pod("batch", 4).key("queue", "batch"));
    start();
    nodes_of("batch", 8);
    add_pods("web", 4, spread_by_zone(replica).key("queue", "serving"));
    EXPECT_EQ(std::ranges::count(nodes_of("web", 4), 'a'), 2);
    EXPECT_EQ(count_bound("batch"), 4);
    EXPECT_EQ(evictions(), 4);
  }

  // Thirty pods that each ask for the whole node and their own amount of memory, then a sound one.
  void expect_no_delay_behind(Manifest refused) {
    for (int i = 1; i <= 30; ++i) {
      refused.merge(fmt::format(R"({{"metadata":{{"name":"refused-{}"}}}})", i));
      create(refused.request("memory", fmt::format("{}Gi", i)));
    }
    const Time created = steady_now();
    create(Manifest::pod("sound", 8));
    EXPECT_EQ(nodes_of("sound", 1), "a1");
    EXPECT_LT(steady_now() - created, kWellWithinAHold);
  }

  static double evictions() {
    return metric(R"(weft_api_writes_total{kind="eviction",result="done"})");
  }
};

TEST_F(Affinity, AServiceThatSpreadsReclaimsInBothZones) { reclaim_for_four_replicas(web(4)); }

TEST_F(Affinity, AGangThatSpreadsReclaimsInBothZones) {
  reclaim_for_four_replicas(web(4).in_gang("web", 4));
}

TEST_F(Affinity, AVictimsAntiAffinityDoesNotRuleOutItsNode) {
  const Manifest loner =
      web(1).merge(affinity("podAntiAffinity", "required", term("web", kHostnameLabel)));
  add_nodes(2, 8);
  add_pods("low", 2, loner);
  start();
  nodes_of("low", 2);
  create(urgent(loner));
  placed("web");
  EXPECT_EQ(evictions(), 1);
}

TEST_F(Affinity, ToAPodThatDoesNotExistEvictsNothingUntilItDoes) {
  add_nodes(2, 8);
  add_pods("low", 2, Manifest::pod("low", 8));
  start();
  nodes_of("low", 2);
  create(urgent(web(8)).merge(affinity("podAffinity", "required", term("db", "zone"))));
  EXPECT_TRUE(mentions(waits("web", "PodAffinity"),
                       "2 nodes with no pod that meets its pod affinity to app=db by zone"));
  sleep_for(1500ms);  // Preemption first waits up to a second for kube-scheduler's verdict.
  EXPECT_EQ(evictions(), 0);

  create(Manifest::pod("db", 0)
             .label("app", "db")
             .merge(R"({"spec":{"schedulerName":"other","nodeName":"b2"}})"));
  EXPECT_EQ(nodes_of("web", 1), "b2");
  EXPECT_EQ(evictions(), 1);
}

TEST_F(Affinity, PreferredAntiAffinityPutsOneReplicaOnEachNode) {
  add_nodes(4, 8);
  start();
  add_pods("web", 4,
           web(2).merge(affinity(
               "podAntiAffinity", "preferred",
               R"({"weight":100,"podAffinityTerm":)" + term("web", kHostnameLabel) + '}')));
  const std::string nodes = nodes_of("web", 4);
  const std::vector<std::string_view> names = split(nodes, ' ');
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 4U) << nodes;
}

// kube-scheduler rejects a member that comes before those that balance it.
TEST_F(Affinity, AGangThatFillsBothZonesStartsAtItsFirstTry) {
  add_nodes(4, 8);
  start();
  add_pods("web", 16, spread_by_zone(web(2)).in_gang("web", 16));
  const Time created = steady_now();
  nodes_of("web", 16);
  EXPECT_LT(steady_now() - created, kWellWithinAHold);
}

TEST_F(Affinity, ANamespacesNewLabelMeetsAWaitingPodsRule) {
  add_nodes(2, 8);
  create(Manifest::pod("db", 0).label("app", "db").select("zone", "b"));
  start();
  const std::string in_red =
      replaced(term("db", "zone"), R"("topologyKey")",
               R"("namespaceSelector":{"matchLabels":{"team":"red"}},"topologyKey")");
  placed("db");
  create(web(1).merge(affinity("podAffinity", "required", in_red)));
  waits("web", "PodAffinity");
  patch("/api/v1/namespaces/default", R"({"metadata":{"labels":{"team":"red"}}})");
  // kube-scheduler does not watch namespaces for its parked pods, but it does watch nodes.
  patch("/api/v1/nodes/b2", R"({"metadata":{"labels":{"zone":"c"}}})");
  EXPECT_EQ(nodes_of("web", 1), "b2");
  patch("/api/v1/namespaces/default", R"({"metadata":{"labels":{"team":null}}})");
}

TEST_F(Affinity, PodsWithAMissingVolumeDelayNoOne) {
  add_nodes(1, 8);
  start();
  expect_no_delay_behind(with_claim(Manifest::pod("refused", 8)));
  EXPECT_EQ(waits("refused-1", "GangIncomplete"), R"(Waits for its PersistentVolumeClaim "data".)");
}

// weft does not model access modes, so it learns of this from kube-scheduler's refusals alone.
TEST_F(Affinity, PodsThatKubeSchedulerRefusesDelayNoOne) {
  add_nodes(1, 8);
  add_bound_claim("ReadWriteOncePod");
  create(with_claim(Manifest::pod("owner", 0)));
  start();
  placed("owner");
  expect_no_delay_behind(with_claim(Manifest::pod("refused", 8)));
  EXPECT_TRUE(mentions(waits("refused-1", "NoRoom"), "for a reason other than resources"));
  finish("sound");
  finish("owner");
  nodes_of("refused", 1);
}

TEST_F(Affinity, APodEvictsOnlyOnceItsVolumeExists) {
  add_nodes(1, 8);
  create(Manifest::pod("low", 8));
  start();
  placed("low");
  create(urgent(with_claim(web(8))));
  waits("web", "GangIncomplete");
  sleep_for(1500ms);
  EXPECT_EQ(evictions(), 0);
  add_bound_claim();
  EXPECT_EQ(nodes_of("web", 1), "a1");
}

TEST_F(Affinity, APodThatAFullClusterRefusedKeepsItsPlace) {
  add_nodes(1, 8);
  create(Manifest::pod("first", 8));
  start();
  placed("first");
  for (const std::string name : {"older", "younger"}) {
    create(Manifest::pod(name, 8));
    event_on(name, "FailedScheduling");
  }
  finish("first");
  EXPECT_EQ(nodes_of("older", 1), "a1");
  EXPECT_EQ(count_bound("younger"), 0);
}

}  // namespace
}  // namespace weft
