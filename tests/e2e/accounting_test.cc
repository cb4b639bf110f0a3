// Resources that schedulers are known to leak or count twice.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>

#include "base/clock.h"
#include "demo/hardware.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using Accounting = RealCluster;

TEST_F(Accounting, FinishedPodsCountForNothing) {
  start();
  create(Manifest::node("n1", 2));
  for (const std::string name : {"a", "b", "c"}) create(Manifest::pod(name, 1));
  EXPECT_EQ(placed("a") + ' ' + placed("b"), "n1:0 n1:1");
  waits("c", "NoRoom");
  finish("a");
  finish("b");
  EXPECT_EQ(placed("c"), "n1:0");
}

TEST_F(Accounting, TerminatingPodsKeepTheirGpus) {
  start();
  create(Manifest::node("n1", 8));
  create(Manifest::pod("old", 8).annotate(sim::kStopSeconds, "3600"));
  placed("old");
  remove(pod_path("old"), 3600);
  create(Manifest::node("n2", 8));
  create(Manifest::pod("a", 8));
  create(Manifest::pod("b", 8));
  EXPECT_TRUE(placed("a").starts_with("n2:"));
  waits("b", "NoRoom");
  remove(pod_path("old"));
  EXPECT_TRUE(placed("b").starts_with("n1:"));
}

TEST_F(Accounting, InitContainersCountAtTheirPeak) {
  start();
  create(Manifest::node("n1", 2).merge(R"({"status":{"allocatable":{"memory":"16Gi"}}})"));
  const std::string containers = replaced(
      R"({"spec":{"initContainers":[{"name":"a",REST},{"name":"b",REST},{"name":"c",REST}],"containers":[{"name":"d",REST}]}})",
      "REST", R"("image":"x","resources":{"limits":{"memory":"10Gi","nvidia.com/gpu":1}})");
  create(Manifest::pod("staged", 0).merge(containers));
  create(Manifest::pod("too-much", 1).request("memory", "7Gi"));
  create(Manifest::pod("the-rest", 1).request("memory", "6Gi"));
  EXPECT_EQ(placed("staged") + ' ' + placed("the-rest"), "n1:0 n1:1");
  waits("too-much", "NoRoom");
}

TEST_F(Accounting, ARestartPlacesNothingUntilRunningPodsAreCounted) {
  proxy();
  start();
  create(Manifest::node("n1", 4));
  create(Manifest::pod("old", 4));
  placed("old");
  plane().kill("weft");
  create(Manifest::node("n2", 4));
  create(Manifest::pod("new", 4));

  proxy().set_fault([](const kube::Call& call) {
    return call.path.starts_with("/api/v1/pods") ? std::optional(503) : std::nullopt;
  });
  start_weft();
  await([](auto&) {
    return metric("weft_nodes") == 2 &&
           metric(R"(weft_extender_calls_total{result="refused",verb="filter"})") > 0;
  });
  EXPECT_EQ(probe("/readyz").status, 503);
  EXPECT_EQ(probe("/healthz").status, 200);
  EXPECT_EQ(status("new").node, "");
  proxy().set_fault({});
  EXPECT_EQ(placed("new"), "n2:0,1,2,3");
}

TEST_F(Accounting, ARefusedBindingGivesItsGpusBack) {
  create_for_this_test(Manifest(
      R"({"apiVersion":"admissionregistration.k8s.io/v1","kind":"ValidatingAdmissionPolicy","metadata":{"name":"veto"},
      "spec":{"matchConstraints":{"resourceRules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods/binding"]}]},
              "validations":[{"expression":"request.name != 'vetoed'","message":"not this one"}]}})"));
  create_for_this_test(Manifest(
      R"({"apiVersion":"admissionregistration.k8s.io/v1","kind":"ValidatingAdmissionPolicyBinding",
      "metadata":{"name":"veto"},"spec":{"policyName":"veto","validationActions":["Deny"]}})"));
  create(Manifest::node("n1", 4));
  create(Manifest::pod("vetoed", 4));
  const auto dry_run = kube::Call::post(pod_path("vetoed") + "/binding?dryRun=All",
                                        R"({"metadata":{"name":"vetoed"},"target":{"name":"n1"}})");
  await([&](auto&) { return !plane().client().send(dry_run).ok(); });
  start();
  create(Manifest::pod("valid", 4));
  EXPECT_EQ(placed("valid"), "n1:0,1,2,3");
  EXPECT_TRUE(mentions(event_on("vetoed", "BindFailed"), "not this one"));
  EXPECT_EQ(metric(R"(weft_extender_calls_total{result="bound",verb="bind"})"), 1);
}

TEST_F(Accounting, ABindingThatMeetsServerErrorsGivesItsGpusBack) {
  proxy().set_fault([](const kube::Call& call) {
    return call.path.ends_with("unlucky/binding") ? std::optional(500) : std::nullopt;
  });
  start();
  create(Manifest::node("n1", 4));
  create(Manifest::pod("unlucky", 4));
  create(Manifest::pod("valid", 4));
  EXPECT_EQ(placed("valid"), "n1:0,1,2,3");
  EXPECT_TRUE(mentions(event_on("unlucky", "BindFailed"), "HTTP 500"));
}

TEST_F(Accounting, AFreshNodeUnderAnOldNameIsEmpty) {
  proxy();
  start();
  create(Manifest::node("n1", 4));
  create(Manifest::pod("old", 4));
  placed("old");
  proxy().set_fault([](auto&) { return 503; });
  proxy().cut_watches();
  remove(pod_path("old"));
  remove("/api/v1/nodes/n1");
  create(Manifest::node("n1", 4));
  // A restarted API server cannot resume the watches, so the deletions are never shown.
  plane().start_api_server();
  plane().start_scheduler({});
  proxy().set_fault({});
  create(Manifest::pod("new", 4));
  EXPECT_EQ(placed("new"), "n1:0,1,2,3");
  EXPECT_TRUE(mentions(plane().log("weft"), "410: too old resource version"));
}

TEST_F(Accounting, LostGpusAreNotGivenAndTheirPodStillCounts) {
  start();
  create(Manifest::node("n1", 8).key("topology", sim::nvswitch_server()));
  create(Manifest::pod("old", 8));
  placed("old");
  const std::string hurt =
      replaced(replaced(sim::nvswitch_server(), R"("index":1,)", R"("index":1,"healthy":false,)"),
               R"("index":4,)", R"("index":4,"healthy":false,)");
  patch("/api/v1/nodes/n1/status", R"({"status":{"allocatable":{"nvidia.com/gpu":"6"}}})");
  patch("/api/v1/nodes/n1", Manifest("{}").key("topology", hurt).label("changed", "yes").json());
  create(Manifest::pod("new", 6));
  waits("new", "NoRoom");
  finish("old");
  EXPECT_EQ(placed("new"), "n1:0,2,3,5,6,7");
}

TEST_F(Accounting, KillsAmidBindsGiveNoGpuTwice) {
  constexpr int kNodes = 20;
  for (int i = 0; i < kNodes; ++i) {
    create(Manifest::node(fmt::format("n{}", i), 8).key("topology", sim::bridged_pairs_server()));
  }
  for (int i = 0; i < kNodes * 8; ++i) create(Manifest::pod(fmt::format("p{}", i), 1));
  // Each Binding lingers on its way, so that some are still under way when weft is back.
  const auto under_way = std::make_shared<std::atomic<int>>();
  proxy().set_fault([under_way](const kube::Call& call) {
    if (call.path.ends_with("/binding")) sleep_for(1ms * (++*under_way * 37 % 400));
    return std::nullopt;
  });
  start();
  for (int kills = 1; kills <= 3; ++kills) {
    ASSERT_TRUE(sim::wait_until([&] { return *under_way >= kills * 35; }, 60s));
    plane().process("weft").signal(SIGKILL);
    start_weft();
  }
  await([](const sim::PodStatuses& pods) {
    return std::ranges::all_of(pods, [](const auto& pod) { return !pod.second.gpus.empty(); });
  });
  expect_no_gpu_given_twice();
}

TEST_F(Accounting, ABindingFromBeforeAKillCannotLandLater) {
  const auto arrived = std::make_shared<std::promise<kube::Call>>();
  proxy().set_fault([arrived](const kube::Call& call) -> std::optional<int> {
    if (!call.path.ends_with("/binding")) return std::nullopt;
    arrived->set_value(call);
    sleep_for(500ms);
    return 504;
  });
  start();
  create(Manifest::node("n1", 2));
  create(Manifest::pod("late", 1));
  const kube::Call binding = arrived->get_future().get();
  // kube-scheduler too, or its report of the failed call would outdate the Binding by itself.
  plane().kill("kube-scheduler");
  plane().kill("weft");
  proxy().set_fault({});
  ASSERT_TRUE(
      plane().client().send(kube::Call::post(binding.path + "?dryRun=All", binding.body)).ok());

  start_weft();
  await([](auto&) { return metric("weft_held_pods") == 1; });
  EXPECT_EQ(plane().client().send(binding).status, 409);
  plane().start_scheduler({});
  EXPECT_EQ(placed("late"), "n1:0");
}

}  // namespace
}  // namespace weft
