#include <gtest/gtest.h>

#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

struct ScalingUp : testing::Test, World {
  using State = ObservedCapacityRequest::State;

  // The pending pods that an autoscaler would act on.
  std::string visible() const {
    std::string names;
    for (const auto& [uid, pod] : pods()) {
      const bool is_seen = pod.node.empty() && !pod.awaits_admission && !pod.scale_up->is_hidden &&
                           pod.scale_up->request.empty();
      if (is_seen) names += uid + ' ';
    }
    return names;
  }
  void serve(CapacityApi api) {
    settings.autoscaler.provisioning_class = "atomic";
    configure(settings);
    scheduler().edit_capacity_requests(now()).set_served(api, /*is_served=*/true);
  }
  void show(const CapacityRequest& request, State state) {
    scheduler().edit_capacity_requests(now()).observe({request, "uid", state}, now());
    run(2s);
  }
  // A leader of 8 GPUs, whose two workers are created once it runs.
  static MakePod leader() {
    MakePod pod = MakePod("leader", 8).in_gang("g", 1).controlled();
    pod.membership.later = std::vector{FutureMembers{1, 2, pod.request}};
    return pod;
  }
};

TEST_F(ScalingUp, ShowsOnlyThePodsThatTheQuotaWouldLetStart) {
  configure(with_queues({MakeQueue("a").limited(4), MakeQueue("b").limited(2, "gpu/H100")}));
  for (const char* name : {"a1", "a2", "a3"}) add(MakePod(name, 2).in_queue("a"));
  add(MakePod("b-h100", 4).in_queue("b").select("nvidia.com/gpu.product", "NVIDIA-H100"));
  add(MakePod("b-other", 4).in_queue("b"));
  add(MakePod("incomplete", 1).in_gang("g", 2));
  add(MakePod("invalid", 1).in_queue("unknown"));
  run(3s);
  EXPECT_EQ(visible(), "a1 a2 b-other ");
  remove("a1");
  add(MakePod("member", 1).in_gang("g", 2, 1));
  run(3s);
  EXPECT_EQ(visible(), "a2 a3 b-other incomplete member ");
}

TEST_F(ScalingUp, ShowsAPodOnceQuotaIsFreedOnAFullCluster) {
  configure(with_queues({MakeQueue("a").limited(8)}));
  add(MakeNode("n1", 8));
  add(MakePod("running", 1).in_queue("a"));
  add(MakePod("other", 7));
  run();
  add(MakePod("p", 8).in_queue("a"));
  add(MakePod("gated", 8).in_queue("a").behind_the_gate());
  pass(1min);
  EXPECT_EQ(visible(), "");
  EXPECT_FALSE(pod("gated").scale_up->is_hidden) << "the gate hides it without a write";
  remove("running");
  run(2s);
  EXPECT_EQ(visible(), "p ");
  remove("p");
  run(2s);
  EXPECT_EQ(visible(), "gated ");
}

TEST_F(ScalingUp, MarksNothingAndKeepsGatesWithoutAnAutoscaler) {
  add(MakePod("incomplete", 1).in_gang("g", 2));
  run(3s);
  settings.autoscaler.is_enabled = false;
  configure(settings);
  add(MakePod("gated", 1).behind_the_gate());
  run(3s);
  EXPECT_EQ(visible(), "incomplete ");
}

TEST_F(ScalingUp, KeepsMostOfALongBacklogGatedUnlessAnAutoscalerIsKnownToRun) {
  for (int i = 0; i < 150; ++i) add(MakePod(fmt::format("p{}", i), 1).behind_the_gate());
  run(5s);
  EXPECT_EQ(std::ranges::count(visible(), ' '), 32);
  add(MakeNode("n1", 8));
  run(5s);
  EXPECT_EQ(std::ranges::count(visible(), ' '), 32)
      << "the next take the place of those that start";
  settings.autoscaler.is_enabled = true;
  configure(settings);
  run(5s);
  EXPECT_EQ(std::ranges::count(visible(), ' '), 142);
}

TEST_F(ScalingUp, EndsARetryLoopWithAnErrorOnlyIfNodesWouldNotHelp) {
  add(MakePod("lacks-nodes", 1));
  add(MakePod("incomplete", 1).in_gang("g", 2));
  run();
  const auto after_a_loop = [&](const std::string& uid) {
    for (int i = 0; i < 8; ++i) scheduler().filter({uid, "", {}, std::to_string(i)}, now());
    return scheduler().filter({uid, "", {}, "last"}, now()).value();
  };
  EXPECT_TRUE(after_a_loop("incomplete").slow_down);
  const Verdict verdict = after_a_loop("lacks-nodes");
  EXPECT_TRUE(verdict.is_for_all_nodes && !verdict.slow_down);
}

TEST_F(ScalingUp, RequestsAllStagesAndDeletesTheRequestAfterTheStart) {
  serve(CapacityApi::provisioning_request);
  add(leader());
  run(3s);
  ASSERT_EQ(capacity_writes.size(), 1U);
  const CapacityRequest request = capacity_writes[0].request;
  ASSERT_EQ(request.pod_sets.size(), 1U);
  EXPECT_EQ(request.pod_sets[0].count, 3);
  EXPECT_EQ(pod("leader").scale_up->request, request.name);

  restart();
  serve(CapacityApi::provisioning_request);
  show(request, State::accepted);
  add(MakeNode("n1", 8));
  pass(10min);
  EXPECT_EQ(pod("leader").node, "") << "the request is still being served";
  EXPECT_EQ(capacity_writes.size(), 1U);
  for (const char* name : {"n2", "n3"}) add(MakeNode(name, 8));
  run(4s);
  EXPECT_NE(pod("leader").node, "");
  EXPECT_TRUE(capacity_writes.back().is_deletion);
  EXPECT_EQ(marked_nodes().size(), 2U);
  for (const std::string& name : marked_nodes()) {
    EXPECT_EQ(nodes().at(name).karpenter_mark, ScaleDownMark::ours);
  }
}

TEST_F(ScalingUp, FallsBackToThePodsWhenARequestFailsOrIsIgnored) {
  serve(CapacityApi::provisioning_request);
  for (const std::string name : {"g0", "g1"}) add(MakePod(name, 8).in_gang("g", 2));
  run(3s);
  const CapacityRequest request = capacity_writes.at(0).request;
  show(request, State::unanswered);
  EXPECT_EQ(visible(), "");
  pass(2min);
  EXPECT_EQ(visible(), "g0 g1 ");
  show(request, State::accepted);
  EXPECT_EQ(visible(), "");
  show(request, State::failed);
  EXPECT_EQ(visible(), "g0 g1 ");

  pass(10min);
  EXPECT_TRUE(capacity_writes.back().is_deletion);
  scheduler().edit_capacity_requests(now()).forget("uid");
  run(2s);
  EXPECT_FALSE(capacity_writes.back().is_deletion);
}

TEST_F(ScalingUp, BuffersOnlyWhatThePendingPodsDoNotShow) {
  settings.levels = {{"rack", "rack"}};
  serve(CapacityApi::capacity_buffer);
  add(MakeNode("n1", 8).label("rack", "r1"));
  for (const char* name : {"n2", "n3"}) add(MakeNode(name, 8).label("rack", "r2"));
  for (int rank = 0; rank < 4; ++rank) {
    add(MakePod("plain" + std::to_string(rank), 8).in_gang("plain", 4, rank));
  }
  run(3s);
  EXPECT_TRUE(capacity_writes.empty());
  for (int rank = 0; rank < 3; ++rank) {
    add(MakePod("racked" + std::to_string(rank), 8).in_gang("racked", 3, rank).within("rack"));
  }
  run(3s);
  ASSERT_EQ(capacity_writes.size(), 1U);
  const CapacityRequest::PodSet& pods = capacity_writes[0].request.pod_sets.at(0);
  EXPECT_EQ(pods.count, 3);
  EXPECT_EQ(pods.request.rules.selector, (Labels{{"rack", "r2"}}));
  EXPECT_TRUE(mentions(why("racked0"), "An autoscaler does not know this rule"));
}

TEST_F(ScalingUp, StartsAFirstStageAloneOnlyWhereAnAutoscalerShows) {
  add(MakeNode("old", 8).label("pool", "static"));
  add(leader());
  pass(10min);
  EXPECT_EQ(pod("leader").node, "");

  MakeNode added("added", 8);
  added.created = now();
  add(added);
  pass(15s);
  EXPECT_NE(pod("leader").node, "");
  for (const int rank : {1, 2}) {
    MakePod worker = MakePod("worker" + std::to_string(rank), 8).in_gang("g", 2, rank).controlled();
    worker.membership.stage = 1;
    add(worker);
  }
  pass(10min);
  EXPECT_EQ(visible(), "worker1 worker2 ");
  add(MakeNode("third", 8));
  pass(5s);
  EXPECT_EQ(visible(), "");
  EXPECT_EQ(evicted(), "");
}

}  // namespace
}  // namespace weft
