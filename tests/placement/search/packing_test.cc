// What the pods seen so far change about where the next one goes.
#include "placement/search/planner.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr const char* kProduct = "nvidia.com/gpu.product";

MakePod share(int percent) { return MakePod("p", 0).asks(kGpuPercent, percent); }

MakeNode with_shares(const std::string& name, int gpus) {
  return MakeNode(name, gpus)
      .offers(kGpuPercent, gpus * 100LL)
      .offers(kGpuMemoryGib, gpus * 100LL)
      .label("nvidia.com/gpu.memory", "102400");
}

struct PackingCase {
  std::string name;
  std::vector<NodeSpec> nodes;
  std::vector<std::pair<std::string, PodSpec>> running;  // With their nodes.
  PodSpec next;
  std::string goes_at_first;
  std::vector<PodSpec> seen;  // Each many times.
  std::string goes_then;
};

std::vector<PackingCase> cases() {
  return {
      {.name = "a share leaves a rest that the usual share can fill",
       .nodes = {with_shares("n1", 1), with_shares("n2", 1)},
       .running = {{"n1", share(50)}, {"n2", share(30)}},
       .next = share(20),
       .goes_at_first = "n1",
       .seen = {share(50)},
       .goes_then = "n2"},
      {.name = "a pod that takes any model spares the one that others insist on",
       .nodes = {MakeNode("n1", 8).model("wanted"), MakeNode("n2", 8).model("other")},
       .running = {{"n1", MakePod("p", 4)}, {"n2", MakePod("p", 1)}},
       .next = MakePod("p", 1),
       .goes_at_first = "n1",
       .seen = {MakePod("p", 1).select(kProduct, "wanted")},
       .goes_then = "n2"},
      {.name = "capacity for a pod of several GPUs is spared once there are such",
       .nodes = {MakeNode("n1", 8), MakeNode("n2", 8)},
       .running = {{"n1", MakePod("p", 4)}, {"n2", MakePod("p", 2)}},
       .next = MakePod("p", 1),
       .goes_at_first = "n1",
       .seen = {MakePod("p", 4)},
       .goes_then = "n2"},
      {.name = "a frugal pod takes the GPUs that the usual pod lacks the CPU for",
       .nodes = {MakeNode("n1", 8), MakeNode("n2", 8)},
       .running = {{"n1", MakePod("p", 4)}, {"n2", MakePod("p", 2).cpus(56)}},
       .next = MakePod("p", 1),
       .goes_at_first = "n1",
       .seen = {MakePod("p", 1).cpus(8)},
       .goes_then = "n2"},
  };
}

TEST(Packing, FollowsTheMixOfRequests) {
  for (const PackingCase& each : cases()) {
    Cluster cluster;
    Planner planner(cluster);
    for (const NodeSpec& node : each.nodes) cluster.upsert_node(node);
    for (const auto& [node, pod] : each.running) {
      const std::vector only = {*cluster.find(node)};
      ASSERT_TRUE(planner.place({std::vector<Ask>{{.request = &pod.request, .only = only}}}));
    }
    const auto where = [&] {
      const Trial trial(cluster);
      const auto allocations = planner.place({std::vector<Ask>{{&each.next.request}}});
      return allocations ? cluster[allocations->front().node].spec.name : "nowhere";
    };
    EXPECT_EQ(where(), each.goes_at_first) << each.name;
    for (int i = 0; i < 100; ++i) {
      for (const PodSpec& pod : each.seen) planner.observe(pod.request);
    }
    EXPECT_EQ(where(), each.goes_then) << each.name;
  }
}

TEST(RequestMix, ChangesEverMoreSeldomAndForgetsWhatNoLongerComes) {
  RequestMix mix;
  const Request old = MakePod("p", 1).request;
  const Request recent = MakePod("p", 2).request;
  for (int i = 0; i < 100'000; ++i) mix.observe(old);
  EXPECT_LT(mix.edition(), 25U);
  for (int i = 0; i < 30'000; ++i) mix.observe(recent);
  EXPECT_EQ(mix.sizes().front().size.gpus, 2);
}

}  // namespace
}  // namespace weft
