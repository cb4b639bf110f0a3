#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "placement/explain/gang_reasons.h"
#include "placement/search/planner.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

// Nodes of 8 GPUs, named "spine/rack/node", each with the number of GPUs that are free.
struct Floor {
  explicit Floor(const std::map<std::string, int>& free_gpus) {
    cluster.configure({.levels = {{"spine", "spine"}, {"rack", "rack"}}});
    for (const auto& [path, free] : free_gpus) add(path, free);
  }

  void add(
      const std::string& path, int free,
      const std::function<void(MakeNode&)>& change = [](MakeNode&) {}) {
    const std::vector<std::string_view> parts = split(path, '/');
    MakeNode node = MakeNode(path, 8)
                        .with_hostname()
                        .label("spine", std::string(parts[0]))
                        .label("rack", std::string(parts[1]));
    change(node);
    cluster.allocate({cluster.upsert_node(node),
                      {.gpus = 8 - free},
                      GpuSet::first(static_cast<std::size_t>(8 - free))});
  }

  static GangAsk gang_of(std::size_t count, const Request& request, Layout layout = {}) {
    GangAsk gang{.layout = std::move(layout), .name = "g"};
    for (std::size_t i = 0; i < count; ++i) {
      gang.members.push_back({.request = &request, .ordinal = i});
    }
    return gang;
  }

  // The members' nodes in order of rank, or the reason.
  std::string place(const GangAsk& gang) {
    const Trial undone(cluster);
    const auto placed = planner.place(gang);
    if (!placed) {
      const Refusal why = explain_placement(planner, gang);
      return fmt::format("{}: {}", name_of(why.reason), why.detail);
    }
    allocations = *placed;
    std::vector<std::string> names;
    names.reserve(allocations.size());
    for (const Allocation& allocation : allocations) {
      names.push_back(cluster[allocation.node].spec.name);
    }
    return join(names, " ");
  }

  Cluster cluster;
  Planner planner{cluster};
  std::vector<Allocation> allocations;
};

Request gpus(int count) { return MakePod("p", count).request; }
Layout within(const std::string& level) { return {.required = {level, "key"}}; }

TEST(GangSearch, TakesTheNarrowestDomainThatItFillsBest) {
  Floor floor({{"a/1/x", 8},
               {"a/1/y", 8},
               {"a/1/z", 8},
               {"a/2/x", 8},
               {"a/2/y", 8},
               {"b/1/x", 8},
               {"b/2/x", 4}});
  EXPECT_EQ(floor.place(Floor::gang_of(2, gpus(2))), "b/2/x b/2/x");
  EXPECT_EQ(floor.place(Floor::gang_of(2, gpus(8))), "a/2/x a/2/y");
  EXPECT_EQ(floor.place(Floor::gang_of(4, gpus(8))), "a/1/x a/1/y a/2/x a/2/y");
}

TEST(GangSearch, SaysWhatAGangLacks) {
  Floor floor({{"a/r1/x", 8}, {"a/r1/y", 0}, {"a/r3/x", 8}, {"a/r3/y", 8}, {"b/r1/x", 8}});
  EXPECT_EQ(floor.place(Floor::gang_of(3, gpus(8), within("rack"))),
            "Topology: Gang g needs 3 nodes of 8 GPUs in one rack; the best, r3, has 2 free nodes. "
            "None would be large enough even if empty.");
  EXPECT_TRUE(
      mentions(floor.place(Floor::gang_of(5, gpus(8))),
               "NoRoom: Gang g needs 5 members of 8 GPUs; there is capacity for 4 members, so "
               "8 GPUs are missing."));
  EXPECT_TRUE(mentions(floor.place(Floor::gang_of(6, gpus(8))), "NeverFits: "));
  EXPECT_TRUE(mentions(
      floor.place(Floor::gang_of(4, gpus(8), {.segment_size = 2, .segment_level = {"rack"}})),
      "capacity for 1 whole segment"));
  EXPECT_TRUE(
      mentions(floor.planner.check(within("rak")).value_or(""),
               R"(key: "rak" is neither a level nor a label of any node; did you mean "rack"?)"));
}

TEST(GangSearch, KeepsSegmentsAndParallelGroupsTogether) {
  Floor floor({{"a/1/x", 8}, {"a/1/y", 8}, {"a/1/z", 8}, {"a/2/x", 8}, {"b/1/x", 8}, {"b/1/y", 8}});
  EXPECT_EQ(floor.place(Floor::gang_of(4, gpus(8))), "a/1/x a/1/y a/1/z a/2/x");
  const std::string in_pairs = "a/1/x a/1/y b/1/x b/1/y";
  EXPECT_EQ(floor.place(Floor::gang_of(4, gpus(8), {.segment_size = 2, .segment_level = {"rack"}})),
            in_pairs);
  EXPECT_EQ(floor.place(Floor::gang_of(4, gpus(8), {.groups = {8, 16, 32}})), in_pairs);
  EXPECT_EQ(floor.place(Floor::gang_of(5, gpus(8), {.segment_size = 2, .segment_level = {"rack"}})),
            in_pairs + " a/1/z");
  EXPECT_EQ(floor.place(Floor::gang_of(6, gpus(8), {.groups = {8, 16, 48}})),
            "a/1/x a/1/y a/1/z a/2/x b/1/x b/1/y");
}

TEST(GangSearch, AJoinerKeepsToItsGangsDomainAndSegment) {
  Floor floor({{"a/1/x", 0}, {"a/1/y", 8}, {"a/2/x", 0}, {"a/2/y", 8}, {"b/1/x", 8}});
  const Request request = gpus(8);
  GangAsk gang = Floor::gang_of(1, request, {.segment_size = 2, .segment_level = {"rack"}});
  gang.peers = {{*floor.cluster.find("a/1/x"), GpuSet::first(8), 0},
                {*floor.cluster.find("a/2/x"), GpuSet::first(8), 2}};
  gang.members[0].ordinal = 3;
  EXPECT_EQ(floor.place(gang), "a/2/y");
  gang = {Floor::gang_of(3, request).members, gang.peers, within("spine"), {}, {}, "g"};
  EXPECT_TRUE(mentions(floor.place(gang),
                       "needs 3 more nodes of 8 GPUs in one spine; its own, a, has 2 free nodes"));
}

TEST(GangSearch, PlacesMembersOfSeveralShapes) {
  Floor floor({{"a/1/x", 8}, {"a/1/y", 2}, {"a/2/x", 8}, {"a/2/y", 4}});
  floor.cluster.upsert_node(MakeNode("cpu", 0).label("pool", "cpu"));
  const std::vector requests = {gpus(8), gpus(4), gpus(0),
                                MakePod("p", 0).select("pool", "cpu").request};
  GangAsk gang{.layout = within("rack")};
  for (const Request& request : requests) gang.members.push_back({&request});
  EXPECT_EQ(floor.place(gang), "a/2/x a/2/y a/2/x cpu");
}

TEST(GangSearch, TakesTheSameRailsOnEachNode) {
  Floor floor({{"a/1/x", 8}, {"a/1/y", 5}});
  const Request request = MakePod("p", 2).port(80).request;
  ASSERT_EQ(floor.place(Floor::gang_of(2, request)), "a/1/x a/1/y");
  EXPECT_EQ(floor.allocations[0].gpus.to_string() + ' ' + floor.allocations[1].gpus.to_string(),
            "3,4 3,4");
}

TEST(GangSearch, KeepsApartByAnyLabel) {
  Floor floor({{"a/1/x", 8}, {"a/1/y", 8}, {"a/2/x", 8}});
  const Request request = gpus(1);
  GangAsk gang = Floor::gang_of(2, request);
  const auto keep_apart_by = [&](std::string_view label) {
    const auto pod = make_profile(MakePod("p", 1).label("app").apart_from(pods_with("app"), label));
    for (Ask& member : gang.members) member.profile = pod;
  };
  keep_apart_by(kHostnameLabel);
  EXPECT_EQ(floor.place(gang), "a/1/x a/1/y");
  keep_apart_by("rack");
  EXPECT_EQ(floor.place(gang), "a/1/x a/2/x");
  keep_apart_by("spine");
  EXPECT_TRUE(mentions(floor.place(gang), "each with its own spine"));
}

TEST(GangSearch, FollowsWishesAndFallsBackOntoOneModel) {
  Floor floor({});
  const auto model = [](const std::string& name) {
    return [name](MakeNode& node) { node.label("nvidia.com/gpu.product", name).label(name, ""); };
  };
  for (const std::string path : {"a/1/h", "b/1/h"}) floor.add(path, 8, model("H100"));
  for (const std::string path : {"a/1/x", "a/1/y", "a/2/z"}) floor.add(path, 8, model("A100"));
  const Request request = MakePod("p", 8).prefer("H100", 10).request;
  EXPECT_EQ(floor.place(Floor::gang_of(2, request)), "a/1/h b/1/h");
  EXPECT_EQ(floor.place(Floor::gang_of(2, request, {.preferred = {"rack"}})), "a/1/x a/1/y");
  EXPECT_EQ(floor.place(Floor::gang_of(3, request)), "a/1/x a/1/y a/2/z");
}

TEST(GangSearch, MindsSpotNodes) {
  Floor floor({{"a/1/x", 8}, {"a/2/x", 8}});
  for (const std::string path : {"b/1/s", "b/1/t"}) {
    floor.add(path, 8, [](MakeNode& node) { node.spot = true; });
  }
  Request request = gpus(8);
  for (const auto& [spot, where] :
       std::map<Spot, std::string>{{Spot::any, "b/1/s b/1/t"}, {Spot::avoid, "a/1/x a/2/x"}}) {
    request.spot = spot;
    EXPECT_EQ(floor.place(Floor::gang_of(2, request)), where);
  }
  request.spot = Spot::never;
  EXPECT_TRUE(mentions(floor.place(Floor::gang_of(3, request)), "2 nodes with spot capacity"));
}

TEST(GangSearch, SpreadsReplicasButKeepsEachTight) {
  Floor floor({{"a/1/x", 8},
               {"a/1/y", 8},
               {"a/2/x", 8},
               {"a/2/y", 8},
               {"b/1/x", 8},
               {"b/1/y", 8},
               {"c/1/x", 8}});
  const Request request = gpus(8);
  GangAsk gang = Floor::gang_of(2, request);
  Replicas replicas{"chat", {{*floor.cluster.find("a/1/x"), 1}}};
  gang.replicas = &replicas;
  EXPECT_EQ(floor.place(gang), "b/1/x b/1/y");
  replicas.by_node[*floor.cluster.find("b/1/x")] = 1;
  EXPECT_EQ(floor.place(gang), "a/2/x a/2/y");
}

TEST(GangSearch, FindsLevelsFromWellKnownLabelsOrAnyLabelItIsGiven) {
  Floor floor({});
  floor.cluster.configure({});
  for (const auto& [path, clique] :
       std::map<std::string, std::string>{{"a/1/x", "c1"}, {"a/2/y", "c2"}, {"a/1/z", "c2"}}) {
    floor.add(path, 8, [&clique](MakeNode& node) { node.label("nvidia.com/gpu.clique", clique); });
  }
  floor.add("b/3/w", 8,
            [](MakeNode& node) { node.label("topology.kubernetes.io/zone", "only-here"); });
  const Request request = gpus(8);
  EXPECT_EQ(floor.place(Floor::gang_of(2, request)), "a/1/z a/2/y");
  EXPECT_EQ(floor.place(Floor::gang_of(2, request, within("nvlink-domain"))), "a/1/z a/2/y");
  EXPECT_EQ(floor.place(Floor::gang_of(2, request, within("rack"))), "a/1/x a/1/z");
}

// The number of spines, racks and nodes that `pods`, by node, take; or nothing if that breaks the
// layout.
std::optional<std::vector<std::size_t>> count_domains(const std::map<std::string, int>& pods,
                                                      const Layout& layout) {
  std::vector<std::map<std::string, int>> domains(3);
  for (const auto& [path, count] : pods) {
    for (std::size_t level = 0; level < 3 && count > 0; ++level) {
      domains[level][path.substr(0, 2 * level + 1)] += count;
    }
  }
  const auto at = [&](const LevelName& level) {
    return domains[level.name == "spine" ? 0 : level.name == "rack" ? 1 : 2];
  };
  if (layout.required && at(layout.required).size() > 1) return std::nullopt;
  for (const auto& [path, count] :
       layout.segment_level ? at(layout.segment_level) : std::map<std::string, int>()) {
    if (count % layout.segment_size != 0) return std::nullopt;
  }
  return std::vector{domains[0].size(), domains[1].size(), domains[2].size()};
}

std::optional<std::vector<std::size_t>> brute_force(const std::map<std::string, int>& free,
                                                    int gpus_each, int count,
                                                    const Layout& layout) {
  std::optional<std::vector<std::size_t>> best;
  std::map<std::string, int> pods;
  const std::function<void(decltype(free.begin()), int)> deal = [&](auto node, int left) {
    if (node == free.end()) {
      const auto domains = left == 0 ? count_domains(pods, layout) : std::nullopt;
      if (domains && (!best || domains < best)) best = domains;
      return;
    }
    for (int here = 0; here <= std::min(left, node->second / gpus_each); ++here) {
      deal(std::next(node), left - (pods[node->first] = here));
    }
  };
  deal(free.begin(), count);
  return best;
}

TEST(GangSearch, EqualsBruteForceOnSmallClusters) {
  Random random(11);
  const std::vector<std::string> levels = {"spine", "rack", "node"};
  int placed = 0;
  for (int round = 0; round < 1500; ++round) {
    std::map<std::string, int> free;
    for (int i = pick(random, 2, 9); i > 0; --i) {
      free[fmt::format("{}/{}/{}", pick(random, 0, 2), pick(random, 0, 2), i)] = pick(random, 0, 8);
    }
    Layout layout;
    if (pick(random, 0, 3) == 0) layout.required = {levels.at(random() % 2)};
    if (pick(random, 0, 2) == 0) {
      std::tie(layout.segment_size, layout.segment_level.name) =
          std::pair(pick(random, 2, 3), levels.at(random() % 3));
    }
    const int count =
        layout.segment_size > 0 ? layout.segment_size * pick(random, 1, 3) : pick(random, 2, 8);
    const int gpus_each = pick(random, 2, 4);

    Floor floor(free);
    const Request request = gpus(gpus_each);
    const std::string where =
        floor.place(Floor::gang_of(static_cast<std::size_t>(count), request, layout));
    std::map<std::string, int> pods;
    for (const Allocation& allocation : floor.allocations) {
      ++pods[floor.cluster[allocation.node].spec.name];
    }
    ASSERT_EQ(pods.empty() ? std::nullopt : count_domains(pods, layout),
              brute_force(free, gpus_each, count, layout))
        << "round " << round << ": " << where;
    EXPECT_TRUE(pods.empty() || std::ranges::is_sorted(split(where, ' ')))
        << "consecutive ranks must be neighbours: " << where;
    placed += pods.empty() ? 0 : 1;
  }
  EXPECT_GT(placed, 500);
}

}  // namespace
}  // namespace weft
