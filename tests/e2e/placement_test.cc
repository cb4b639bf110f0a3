#include "demo/hardware.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

using Placement = RealCluster;

TEST_F(Placement, PairsGetLinkedGpusThatAreNotNeighbours) {
  start();
  create(Manifest::node("n1", 8).key("topology", sim::bridged_pairs_server()));
  for (const std::string gpus : {"0,2", "1,3", "4,5", "6,7"}) {
    const std::string name = "pair-" + gpus.substr(0, 1);
    create(Manifest::pod(name, 2));
    EXPECT_EQ(placed(name), "n1:" + gpus);
  }
  EXPECT_EQ(status("pair-4").numa + ' ' + status("pair-4").nics, "1 mlx5_1");
}

TEST_F(Placement, SinglesLeavePairsWholeAlsoWithoutTheNodeCache) {
  start({.node_cache_capable = false});
  create(Manifest::node("n1", 8).key("topology", sim::bridged_pairs_server()));
  for (const std::string name : {"a", "b", "c", "d"}) create(Manifest::pod(name, 1));
  for (const std::string name : {"e", "f"}) create(Manifest::pod(name, 2));
  EXPECT_EQ(placed("e") + ' ' + placed("f"), "n1:4,5 n1:6,7");
}

TEST_F(Placement, FindsTheOneGoodNodeAmongMoreThanKubeSchedulerSamples) {
  for (int i = 0; i < 300; ++i) create(Manifest::node(fmt::format("plain-{}", i), 8));
  create(Manifest::node("wired", 8).key("topology", sim::nvswitch_server()));
  start();
  for (const std::string name : {"a", "b", "c", "d"}) {
    create(Manifest::pod(name, 2));
    EXPECT_TRUE(placed(name).starts_with("wired:"));
  }
}

TEST_F(Placement, WaitingPodsSayWhyAndWakeWhenTheCauseIsFixed) {
  start();
  create(Manifest::node("n1", 8).key("topology", sim::bridged_pairs_server()));
  create(Manifest::pod("giant", 9));
  create(Manifest::pod("typo", 2).key("require-locality", "nvlnk"));
  create(Manifest::pod("wide", 4).key("require-locality", "nvlink"));
  EXPECT_TRUE(mentions(waits("giant", "NeverFits"), "Asks for 9 GPUs"));
  EXPECT_TRUE(mentions(waits("typo", "Invalid"), "weft.scheduler/require-locality"));
  EXPECT_TRUE(mentions(waits("wide", "Topology"), "require-locality=nvlink"));
  EXPECT_TRUE(mentions(event_on("wide", "FailedScheduling"), "weft: "));
  EXPECT_EQ(metric(R"(weft_waiting_pods{reason="Topology"})"), 1);

  patch(pod_path("typo"),
        R"({"metadata":{"annotations":{"weft.scheduler/require-locality":"nvlink"}}})");
  EXPECT_EQ(placed("typo"), "n1:0,2");
  patch("/api/v1/nodes/n1", Manifest("{}").key("topology", sim::nvswitch_server()).json());
  EXPECT_EQ(placed("wide"), "n1:4,5,6,7");
}

TEST_F(Placement, AnUnreadableTopologyGetsAnEventAndAlikeGpus) {
  start();
  create(
      Manifest::node("n1", 2).key("topology", "GPU0 GPU1 CPU Affinity\nGPU0 X NV4 0-3\nGPU1 NV4"));
  create(Manifest::pod("a", 2));
  EXPECT_TRUE(mentions(event_on("n1", "InvalidTopology"), "line 3, row GPU1"));
  EXPECT_EQ(placed("a"), "n1:0,1");
}

TEST_F(Placement, KubeSchedulerHasTheLastWord) {
  start();
  create(Manifest::node("n1", 8));
  create(Manifest::node("n2", 8));
  for (const std::string name : {"a", "b"}) {
    create(
        Manifest::pod(name, 1).label("app", "shy").merge(R"({"spec":{"affinity":{"podAntiAffinity":{
        "requiredDuringSchedulingIgnoredDuringExecution":[
          {"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"app":"shy"}}}]}}}})"));
  }
  const std::string nodes = nodes_of("", 2);
  EXPECT_TRUE(nodes == "n1 n2" || nodes == "n2 n1") << nodes;
}

TEST_F(Placement, APodThatKubeSchedulerNeverOffersDoesNotKeepItsGpus) {
  start();
  create(Manifest::node("n1", 1));
  create(Manifest::pod("stuck", 1).merge(R"({"spec":{"affinity":{"podAffinity":{
      "requiredDuringSchedulingIgnoredDuringExecution":[
        {"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"app":"absent"}}}]}}}})"));
  create(Manifest::pod("fine", 1));
  EXPECT_EQ(placed("fine"), "n1:0");
  EXPECT_TRUE(mentions(waits("stuck", "PodAffinity"), "its pod affinity to app=absent"));
}

TEST_F(Placement, ABoundVolumeNarrowsTheChoiceToItsZone) {
  for (int i = 0; i < 200; ++i) {
    create(Manifest::node(fmt::format("plain-{}", i), 8).label("zone", "b"));
  }
  for (const std::string zone : {"a", "b"}) {
    create(Manifest::node("wired-" + zone, 8)
               .label("zone", zone)
               .key("topology", sim::nvswitch_server()));
  }
  create_for_this_test(Manifest(
      R"({"apiVersion":"v1","kind":"PersistentVolume","metadata":{"name":"disk"},"spec":{"capacity":{"storage":"1Gi"},
      "accessModes":["ReadWriteMany"],"local":{"path":"/data"},"nodeAffinity":{"required":{"nodeSelectorTerms":[
        {"matchExpressions":[{"key":"zone","operator":"In","values":["b"]}]}]}}}})"));
  create_for_this_test(Manifest(
      R"({"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data","namespace":"default",
      "annotations":{"pv.kubernetes.io/bind-completed":"yes"}},
      "spec":{"volumeName":"disk","accessModes":["ReadWriteMany"],"resources":{"requests":{"storage":"1Gi"}}}})"));
  start();
  for (const std::string name : {"a", "b", "c"}) {
    create(Manifest::pod(name, 2).merge(
        R"({"spec":{"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}}]}})"));
  }
  EXPECT_EQ(nodes_of("", 3), "wired-b wired-b wired-b");
}

TEST_F(Placement, ARepeatedRefusalCostsNoWriteThoughTheSampleChanges) {
  Random random(1);
  for (int i = 0; i < 500; ++i) {
    create(Manifest::node(fmt::format("n{}", i), pick(random, 0, 1) * 8)
               .label("kind", pick(random, 0, 4) > 0 ? "a" : "b"));
  }
  start();
  create(Manifest::pod("picky", 2).key("require-locality", "nvlink").select("kind", "a"));
  waits("picky", "Topology");
  const auto refusals = [] {
    return metric(R"(weft_extender_calls_total{result="refused",verb="filter"})");
  };
  const auto version = [this] {
    const JsonDocument pod = get(pod_path("picky"));
    return pod.root()["metadata"]["resourceVersion"].string();
  };
  // Each change to a node makes kube-scheduler try the pod again.
  int touches = 0;
  const auto retry = [&](int times) {
    const double enough = refusals() + times;
    await([&](auto&) {
      patch("/api/v1/nodes/n0",
            fmt::format(R"({{"metadata":{{"annotations":{{"t":"{}"}}}}}})", ++touches));
      return refusals() >= enough;
    });
  };
  retry(4);
  const std::string before = version();
  retry(8);
  EXPECT_EQ(version(), before);
  EXPECT_EQ(metric(R"(weft_extender_calls_total{result="slowed",verb="filter"})"), 0);
  create(Manifest::node("wired", 8).label("kind", "a").key("topology", sim::nvswitch_server()));
  EXPECT_EQ(placed("picky"), "wired:0,1");
}

TEST_F(Placement, AGatedPodIsExplainedAndReachesKubeSchedulerOnlyWhenItCanStart) {
  create(Manifest::node("n1", 8));
  create(Manifest::settings("queues", "queues: [{name: default, limit: {gpu: 2}}]"));
  start();
  create(Manifest::pod("first", 2).gate());
  placed("first");
  const double refused = metric(R"(weft_extender_calls_total{result="refused",verb="filter"})");
  for (const char* name : {"a", "b"}) create(Manifest::pod(name, 1).in_gang("g", 2).gate());
  create(Manifest::pod("theirs", 0).merge(R"({"spec": {"schedulingGates": [
      {"name": "example.com/other"}, {"name": "weft.scheduler/admission"}]}})"));
  EXPECT_TRUE(mentions(waits("a", "OverQuota"), "has a limit of 2 GPUs"));
  const auto gates_of = [this](const std::string& name) {
    const JsonDocument pod = get(pod_path(name));
    return pod.root()["spec"]["schedulingGates"].items().size();
  };
  EXPECT_EQ(gates_of("a"), 1);

  finish("first");
  EXPECT_EQ(placed("a").substr(0, 3) + placed("b").substr(0, 3), "n1:n1:");
  EXPECT_EQ(metric(R"(weft_extender_calls_total{result="refused",verb="filter"})"), refused);
  EXPECT_EQ(gates_of("theirs"), 2);
}

TEST_F(Placement, OtherSchedulersPodsPassThroughAndTakeCapacity) {
  start({.scheduler_name = "shared"});
  create(Manifest::node("n1", 4));
  create(Manifest::node("n2", 0));
  create(Manifest::pod("theirs", 3).merge(R"({"spec":{"schedulerName":"shared"}})"));
  EXPECT_EQ(placed("theirs"), "n1:");
  EXPECT_EQ(metric(R"(weft_extender_calls_total{result="foreign",verb="bind"})"), 1);
  create(Manifest::pod("ours", 2));
  EXPECT_TRUE(mentions(waits("ours", "NoRoom"), "1 GPU free"));
}

}  // namespace
}  // namespace weft
