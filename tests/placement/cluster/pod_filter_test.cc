#include "placement/cluster/pod_filter.h"

#include <fmt/core.h>

#include "base/text.h"
#include "placement/search/planner.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/seeds.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

// Two nodes in zone a, one in zone b, a tainted one in zone c, and one in no zone.
struct Zones {
  Zones() {
    for (const std::string name : {"a1", "a2", "b1"}) {
      cluster.upsert_node(MakeNode(name, 8).with_hostname().label("zone", name.substr(0, 1)));
    }
    cluster.upsert_node(MakeNode("c1", 8).with_hostname().label("zone", "c").taint("special"));
    cluster.upsert_node(MakeNode("x", 8).with_hostname());
    cluster.set_namespace("other", {{"team", "red"}});
  }

  Allocation allocation_of(const PodSpec& pod) const {
    return {.node = cluster.find(pod.node).value(), .pod = make_profile(pod)};
  }

  std::string admitted(const PodFilter& filter) const {
    std::vector<std::string> names;
    for (const Node& node : cluster.nodes()) {
      if (filter.admits(cluster.id_of(node))) names.push_back(node.spec.name);
    }
    return join(names, " ");
  }
  std::string admitted(const PodSpec& pod) const {
    return admitted(PodFilter(cluster, make_profile(pod)));
  }

  Cluster cluster;
};

MakePod plain_pod() { return {"p", 1}; }
MakePod web_pod() { return plain_pod().label("web"); }
PodSpec leaving(PodSpec pod) { return pod.terminating = true, pod; }

TEST(PodFilter, AdmitsTheNodesThatKubeSchedulerWould) {
  struct Case {
    std::string name;
    std::vector<PodSpec> running;
    PodSpec pod;
    std::string admitted;
  };
  const PodSelector web = pods_with("web");
  const PodSelector db = pods_with("db");
  const PodSelector any{LabelSelector(), {"default"}};
  const PodSelector none{std::nullopt, {"default"}};
  const PodSelector red_web{web.labels, {}, pods_with("team", "red").labels};
  const PodSelector web_by_name{
      web.labels, {}, pods_with("kubernetes.io/metadata.name", "unlisted").labels};
  const std::vector<PodSpec> in_a_and_b = {web_pod().on("a1"), web_pod().on("b1")};
  const std::vector<Case> cases = {
      {"affinity", {web_pod().on("a1")}, plain_pod().near(web, "zone"), "a1 a2"},
      {"affinity to no pod", {}, plain_pod().near(web, "zone"), ""},
      {"the first of its kind", {}, web_pod().near(web, "zone"), "a1 a2 b1 c1"},
      {"the second of its kind", {web_pod().on("b1")}, web_pod().near(web, "zone"), "b1"},
      {"its kind is in no zone", {web_pod().on("x")}, web_pod().near(web, "zone"), "a1 a2 b1 c1"},
      {"one pod must match all terms",
       {web_pod().on("a1"), plain_pod().label("db").on("a1"), web_pod().label("db").on("b1")},
       plain_pod().near(web, "zone").near(db, "zone"),
       "b1"},
      {"affinity to a terminating pod",
       {leaving(web_pod().on("b1"))},
       plain_pod().near(web, "zone"),
       "b1"},
      {"anti-affinity", {web_pod().on("a1")}, plain_pod().apart_from(web, "zone"), "b1 c1 x"},
      {"another pod's anti-affinity",
       {plain_pod().apart_from(web, "zone").on("a1")},
       web_pod(),
       "b1 c1 x"},
      {"an empty selector", {plain_pod().on("a1")}, plain_pod().apart_from(any, "zone"), "b1 c1 x"},
      {"no selector",
       {plain_pod().on("a1")},
       plain_pod().apart_from(none, "zone"),
       "a1 a2 b1 c1 x"},
      {"another namespace",
       {web_pod().in_namespace("other").on("a1")},
       plain_pod().near(web, "zone"),
       ""},
      {"a namespace selector",
       {web_pod().in_namespace("other").on("b1"), web_pod().on("a1")},
       plain_pod().near(red_web, "zone"),
       "b1"},
      {"the name of an unknown namespace",
       {web_pod().in_namespace("unlisted").on("b1")},
       plain_pod().near(web_by_name, "zone"),
       "b1"},
      {"spread", in_a_and_b, web_pod().spread(web, "zone"), "c1"},
      {"a wider skew", in_a_and_b, web_pod().spread(web, "zone", 2), "a1 a2 b1 c1"},
      {"spread of other pods", in_a_and_b, plain_pod().spread(web, "zone"), "a1 a2 b1 c1"},
      {"spread that honors taints", in_a_and_b,
       web_pod().spread({.pods = web, .topology_key = "zone", .honors_taints = true}),
       "a1 a2 b1 c1"},
      {"too few domains", in_a_and_b,
       web_pod().spread(
           {.pods = web, .topology_key = "zone", .min_domains = 3, .honors_taints = true}),
       "c1"},
      {"spread within its selector", in_a_and_b, web_pod().select("zone", "a").spread(web, "zone"),
       "a1 a2 b1 c1"},
      {"spread beyond its selector", in_a_and_b,
       web_pod()
           .select("zone", "a")
           .spread({.pods = web, .topology_key = "zone", .honors_node_affinity = false}),
       "c1"},
      {"spread ignores terminating pods",
       {leaving(web_pod().on("a1"))},
       web_pod().spread(web, "zone"),
       "a1 a2 b1 c1"},
      {"spread with an empty selector", in_a_and_b, web_pod().spread(any, "zone"), "a1 a2 b1 c1"},
      {"soft spread", in_a_and_b,
       web_pod().spread({.pods = web, .topology_key = "zone", .is_required = false}),
       "a1 a2 b1 c1 x"},
  };
  for (const Case& each : cases) {
    Zones zones;
    for (const PodSpec& pod : each.running) zones.cluster.allocate(zones.allocation_of(pod));
    EXPECT_EQ(zones.admitted(each.pod), each.admitted) << each.name;
  }
}

TEST(PodFilter, FollowsATrialAndItsRollback) {
  Zones zones;
  const Allocation first = zones.allocation_of(web_pod().on("a1"));
  zones.cluster.allocate(first);
  const PodFilter filter(zones.cluster, make_profile(web_pod().spread(pods_with("web"), "zone")));
  EXPECT_EQ(zones.admitted(filter), "b1 c1");
  {
    Trial trial(zones.cluster);
    trial.release(first);
    trial.allocate(zones.allocation_of(web_pod().on("b1")));
    EXPECT_EQ(zones.admitted(filter), "a1 a2 c1");
  }
  EXPECT_EQ(zones.admitted(filter), "b1 c1");
}

TEST(PodFilter, SeesNewLabelsOnNodesAndNamespaces) {
  Zones zones;
  zones.cluster.allocate(zones.allocation_of(web_pod().in_namespace("other").on("b1")));
  const PodSpec pod =
      plain_pod().near({pods_with("web").labels, {}, pods_with("team", "red").labels}, "zone");
  EXPECT_EQ(zones.admitted(pod), "b1");
  zones.cluster.upsert_node(MakeNode("x", 8).label("zone", "b"));
  EXPECT_EQ(zones.admitted(pod), "b1 x");
  zones.cluster.set_namespace("other", {{"team", "blue"}});
  EXPECT_EQ(zones.admitted(pod), "");
}

TEST(PodFilter, AReservationClosesNodesButOpensNone) {
  Zones zones;
  Allocation reserved = zones.allocation_of(web_pod().on("a1"));
  reserved.is_reserved = true;
  zones.cluster.allocate(reserved);
  EXPECT_EQ(zones.admitted(plain_pod().apart_from(pods_with("web"), "zone")), "b1 c1 x");
  EXPECT_EQ(zones.admitted(web_pod().spread(pods_with("web"), "zone")), "b1 c1");
  EXPECT_EQ(zones.admitted(plain_pod().near(pods_with("web"), "zone")), "");
}

// The planner skips whole blocks of nodes, so this needs several.
TEST(PodFilter, ThePlannersChoiceEqualsThatOfAFullScan) {
  const PodSelector web = pods_with("web");
  const std::vector<PodSpec> kinds = {
      web_pod(), web_pod().apart_from(web, kHostnameLabel), web_pod().spread(web, "zone"),
      web_pod().rather_apart_from(web, "zone", 3).rather_near(web, kHostnameLabel, 7),
      plain_pod().near(web, kHostnameLabel).prefer("fast", 1).rather_apart_from(web, "zone")};
  for (const unsigned seed : Seeds(5)) {
    Random random(seed);
    Cluster cluster;
    Planner planner(cluster);
    for (int i = 0; i < 200; ++i) {
      MakeNode node(fmt::format("n{}", i), pick(random, 1, 4));
      node.with_hostname().label("zone", std::to_string(pick(random, 0, 6)));
      cluster.upsert_node(pick(random, 0, 3) == 0 ? node.label("fast", "") : node);
    }
    for (int step = 0; step < 300; ++step) {
      const PodSpec& pod = kinds[random() % kinds.size()];
      const Ask ask{.request = &pod.request, .profile = make_profile(pod)};
      const PodFilter filter(cluster, ask.profile);
      const NodeScorer scorer(cluster, planner.fragmentation(), pod.request);
      std::optional<Fit> best;
      for (const Node& node : cluster.nodes()) {
        const NodeId id = cluster.id_of(node);
        std::optional<Fit> fit = filter.admits(id) ? scorer.score(id) : std::nullopt;
        if (fit) fit->cost.wishes.pod_penalty = filter.penalty(id);
        scorer.keep_better(best, fit);
      }
      const auto placed = planner.place({.members = {ask}});
      ASSERT_EQ(placed ? std::optional(placed->front().node) : std::nullopt,
                best ? std::optional(best->node) : std::nullopt)
          << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace weft
