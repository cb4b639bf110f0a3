#include <algorithm>

#include "base/text.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

class Gangs : public RealCluster {
 protected:
  static Manifest member(const std::string& gang, int rank, int gpus, int size) {
    return Manifest::pod(fmt::format("{}-{}", gang, rank), gpus)
        .in_gang(gang, size)
        .label("app", gang);
  }
  void create_nodes(int count, int gpus) {
    for (int i = 1; i <= count; ++i) create(Manifest::node(fmt::format("n{}", i), gpus));
  }
  void create_racks(const std::vector<std::string>& racks) {
    for (std::size_t i = 0; i < racks.size(); ++i) {
      create(Manifest::node(fmt::format("n{}", i + 1), 8).label(kRackLabel, racks[i]));
    }
  }
  void fill(const std::string& node, int gpus) {
    create(Manifest::pod("on-" + node, gpus).select("kubernetes.io/hostname", node));
    placed("on-" + node);
  }
  static std::string affinity(const std::string& kind, const std::string& label,
                              const std::string& app) {
    return fmt::format(
        R"({{"spec":{{"affinity":{{"{}":{{"requiredDuringSchedulingIgnoredDuringExecution":[
        {{"topologyKey":"{}","labelSelector":{{"matchLabels":{{"app":"{}"}}}}}}]}}}}}}}})",
        kind, label, app);
  }
};

TEST_F(Gangs, InterleavedGangsDoNotDeadlock) {
  start();
  create_nodes(2, 8);
  fill("n1", 8);
  fill("n2", 8);
  for (int rank = 0; rank < 3; ++rank) {
    for (const std::string gang : {"a", "b"}) create(member(gang, rank, 4, 3));
  }
  waits("b-2", "NoRoom");
  finish("on-n1");
  finish("on-n2");
  nodes_of("a-", 3);
  EXPECT_EQ(count_bound("b-"), 0);
  EXPECT_EQ(metric("weft_free_gpus"), 4);
  for (const std::string name : {"a-0", "a-1", "a-2"}) finish(name);
  nodes_of("b-", 3);
}

TEST_F(Gangs, NoMemberStartsUntilAllCan) {
  start();
  for (int i = 1; i <= 4; ++i) {
    create(Manifest::node(fmt::format("n{}", i), 8).label("wanted", i <= 2 ? "yes" : "no"));
  }
  for (int rank = 0; rank < 3; ++rank) create(member("g", rank, 8, 3).select("wanted", "yes"));
  waits("g-0", "NeverFits");
  EXPECT_EQ(count_bound("g-"), 0);
  patch("/api/v1/nodes/n4", R"({"metadata":{"labels":{"wanted":"yes"}}})");
  EXPECT_EQ(nodes_of("g-", 3), "n1 n2 n4");
}

TEST_F(Gangs, AReplacementGetsItsGpuBackAheadOfALonePod) {
  start();
  create_nodes(2, 1);
  for (const int rank : {0, 1}) create(member("g", rank, 1, 2));
  ASSERT_EQ(nodes_of("g-", 2), "n1 n2");
  create(Manifest::pod("lone", 1));
  waits("lone", "NoRoom");
  patch("/api/v1/nodes/n2", R"({"spec":{"unschedulable":true}})");
  remove(pod_path("g-1"));
  create(member("g", 1, 1, 2));
  EXPECT_TRUE(mentions(waits("g-1", "NoRoom"), "a cordon"));
  patch("/api/v1/nodes/n2", R"({"spec":{"unschedulable":false}})");
  EXPECT_EQ(placed("g-1"), "n2:0");
  EXPECT_EQ(status("lone").node, "");
}

TEST_F(Gangs, AReservationForALostMemberSurvivesAKill) {
  start();
  create_nodes(1, 2);
  for (const int rank : {0, 1}) create(member("g", rank, 1, 2));
  nodes_of("g-", 2);
  remove(pod_path("g-1"));
  await([](auto&) {
    const auto saved =
        kube::Call::get(kube::object_path("default", "configmaps", "weft-kept-room"));
    return static_cast<bool>(mentions(plane().client().send(saved).body, "default/g"));
  });
  plane().kill("weft");
  create(Manifest::pod("lone", 1));
  EXPECT_TRUE(mentions(ask({"explain", "lone", "--direct"}).output, "NoRoom"));
  start_weft();
  waits("lone", "NoRoom");
  create(member("g", 1, 1, 2));
  EXPECT_EQ(placed("g-1"), "n1:1");
}

// A fresh list shows the new pod first, and then that the old one is missing.
TEST_F(Gangs, ALateDeletionRemovesOnlyTheOldPodOfThatName) {
  proxy();
  start();
  create_nodes(1, 4);
  fill("n1", 4);
  for (const int rank : {0, 1}) create(member("g", rank, 2, 2));
  waits("g-1", "NoRoom");
  proxy().set_fault([](auto&) { return 410; });
  proxy().cut_watches();
  await([](auto&) {
    return static_cast<bool>(
        mentions(plane().log("weft"), R"(cannot list","collection":"/api/v1/pods")"));
  });
  remove(pod_path("g-1"));
  create(member("g", 1, 2, 2));
  proxy().set_fault({});
  waits("g-1", "NoRoom");
  finish("on-n1");
  EXPECT_EQ(nodes_of("g-", 2), "n1 n1");
}

TEST_F(Gangs, AJobsLastPodRunsAlone) {
  start();
  plane().start_controller_manager();
  create_nodes(1, 4);
  const JsonDocument pod(Manifest::pod("", 1)
                             .key("gang", "job")
                             .runs_for(1s)
                             .merge(R"({"metadata":{"name":null,"namespace":null}})")
                             .json());
  create_for_this_test(Manifest(fmt::format(
      R"({{"apiVersion":"batch/v1","kind":"Job","metadata":{{"name":"job","namespace":"default"}},
      "spec":{{"completionMode":"Indexed","completions":5,"parallelism":4,"template":{{"metadata":{},"spec":{}}}}}}})",
      pod.root()["metadata"].dump(), pod.root()["spec"].dump())));
  await([](const sim::PodStatuses& pods) {
    return std::ranges::count(pods, "Succeeded",
                              [](const auto& each) { return each.second.phase; }) == 5;
  });
  EXPECT_EQ(calls_to_bind_before_the_first_binding(), 4);
}

TEST_F(Gangs, AnOrderedStatefulSetReservesCapacityOnlyWhileItWantsIt) {
  start();
  plane().start_controller_manager();
  for (const std::string name : {"n1", "n2", "n3"}) {
    create(Manifest::node(name, 8).merge(
        R"({"spec":{"taints":[{"key":"gpus","effect":"NoSchedule"}]}})"));
  }
  // The toleration comes from admission, so the template alone fits nowhere.
  create_for_this_test(Manifest(
      R"({"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"gpu"},"handler":"gpu",
      "scheduling":{"tolerations":[{"key":"gpus","operator":"Exists"}]}})"));
  const Manifest set(
      R"({"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"set","namespace":"default"},
      "spec":{"replicas":3,"minReadySeconds":3600,"ordinals":{"start":1},"selector":{"matchLabels":{"app":"set"}},
        "template":{"metadata":{"labels":{"app":"set","weft.scheduler/gang":"set"}},"spec":{"schedulerName":"weft","runtimeClassName":"gpu",
          "containers":[{"name":"main","image":"simulated","resources":{"limits":{"nvidia.com/gpu":8}}}]}}}})");
  create_for_this_test(set);
  placed("set-1");
  EXPECT_EQ(metric("weft_free_gpus"), 0);
  patch(set.path(), R"({"spec":{"minReadySeconds":0}})");
  nodes_of("set-", 3);
  patch(set.path(), R"({"spec":{"replicas":0}})");
  await([](auto&) { return metric("weft_free_gpus") == 24; });
}

TEST_F(Gangs, ADeletedDeploymentReservesNothing) {
  start();
  plane().start_controller_manager();
  create_nodes(1, 2);
  const Manifest deployment(
      R"({"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"pair","namespace":"default"},
      "spec":{"replicas":2,"selector":{"matchLabels":{"app":"pair"}},
        "template":{"metadata":{"labels":{"app":"pair","weft.scheduler/gang":"pair","weft.scheduler/gang-size":"2"}},
          "spec":{"schedulerName":"weft","containers":[{"name":"main","image":"simulated","resources":{"limits":{"nvidia.com/gpu":1}}}]}}}})");
  create_for_this_test(deployment);
  nodes_of("pair-", 2);
  create(Manifest::pod("lone", 2));
  remove(deployment.path());
  EXPECT_EQ(placed("lone"), "n1:0,1");
}

TEST_F(Gangs, ALateMemberCompletesTheGang) {
  start();
  create_nodes(2, 4);
  for (int rank = 0; rank < 4; ++rank) create(member("g", rank, 1, 5));
  EXPECT_TRUE(mentions(waits("g-3", "GangIncomplete"), "needs 5 members to start, and has 4"));
  EXPECT_EQ(metric("weft_free_gpus"), 8);
  await([](auto&) {
    return metric(R"(weft_extender_calls_total{result="refused",verb="filter"})") >= 4;
  });
  create(member("g", 4, 1, 5));
  EXPECT_EQ(nodes_of("g-", 5), "n1 n1 n1 n1 n2");
  EXPECT_EQ(metric(R"(weft_extender_calls_total{result="failed",verb="bind"})"), 0);
}

TEST_F(Gangs, ARequiredRackIsNeverSplit) {
  start();
  create_racks({"r1", "r2", "r3"});
  for (const int rank : {0, 1}) create(member("g", rank, 8, 2).key("require-topology", "rack"));
  for (const std::string name : {"g-0", "g-1"}) {
    EXPECT_EQ(waits(name, "Topology"),
              "Gang g needs 2 nodes of 8 GPUs in one rack; the best, r1, has 1 free node. None "
              "would be large enough even if empty.");
  }
}

TEST_F(Gangs, APreferredRackIsFound) {
  start();
  create_racks({"z", "z", "a", "a", "b", "b"});
  fill("n4", 8);
  fill("n6", 8);
  for (const int rank : {1, 0}) create(member("g", rank, 8, 2).key("prefer-topology", "rack"));
  EXPECT_EQ(nodes_of("g-", 2), "n1 n2");
}

TEST_F(Gangs, EachMemberSaysWhatTheGangLacks) {
  start();
  create_nodes(1, 4);
  for (const int rank : {0, 1}) create(member("g", rank, 4, 2));
  for (const std::string name : {"g-0", "g-1"}) {
    EXPECT_TRUE(mentions(waits(name, "NeverFits"),
                         "Gang g needs 2 members of 4 GPUs; even if empty, the nodes that it may "
                         "use have capacity for 1 member, so 4 GPUs are missing."));
  }
}

TEST_F(Gangs, OfOneHundredAndTwentyEightAreAllAtTheGateFirst) {
  create_nodes(128, 8);
  start();
  for (int rank = 0; rank < 128; ++rank) create(member("g", rank, 8, 128));
  nodes_of("g-", 128);
  EXPECT_EQ(calls_to_bind_before_the_first_binding(), 128);
}

TEST_F(Gangs, WithAntiAffinityOrHostPortsWaitWholeForAnotherNode) {
  start();
  create_nodes(2, 8);
  for (int rank = 0; rank < 3; ++rank) {
    create(member("shy", rank, 1, 3)
               .merge(affinity("podAntiAffinity", "kubernetes.io/hostname", "shy")));
    create(Manifest(replaced(member("port", rank, 1, 3).json(), R"("image")",
                             R"("ports":[{"containerPort":80,"hostPort":80}],"image")")));
  }
  waits("shy-2", "NeverFits");
  waits("port-2", "NeverFits");
  EXPECT_EQ(count_bound(""), 0);
  create(Manifest::node("n3", 8));
  EXPECT_EQ(nodes_of("shy-", 3) + ", " + nodes_of("port-", 3), "n1 n2 n3, n1 n2 n3");
}

TEST_F(Gangs, MoveAroundANodeThatOnlyKubeSchedulerKnowsToAvoid) {
  start();
  create_racks({"a", "a", "b", "b"});
  create(Manifest::pod("noisy", 0).label("app", "noisy").select("kubernetes.io/hostname", "n2"));
  placed("noisy");
  for (const int rank : {0, 1}) {
    create(member("g", rank, 8, 2)
               .key("require-topology", "rack")
               .merge(affinity("podAntiAffinity", "kubernetes.io/hostname", "noisy")));
  }
  EXPECT_EQ(nodes_of("g-", 2), "n3 n4");
}

TEST_F(Gangs, AffinityToItselfOrToItsLeaderMeansOneDomain) {
  start();
  create_racks({"a", "b", "b", "c", "c"});
  for (const int rank : {0, 1}) {
    create(
        member("self", rank, 8, 2).merge(affinity("podAffinity", std::string(kRackLabel), "self")));
  }
  EXPECT_EQ(nodes_of("self-", 2), "n2 n3");
  create(member("led", 1, 8, 2).merge(affinity("podAffinity", std::string(kRackLabel), "leader")));
  create(member("led", 0, 8, 2).label("app", "leader"));
  EXPECT_EQ(nodes_of("led-", 2), "n4 n5");
}

TEST_F(Gangs, AMemberDeletedAtTheGateOrALostKubeSchedulerStartsNothing) {
  // kube-scheduler keeps the last member from the gate while another pod uses its volume. The GPUs
  // come after that refusal, so that weft takes it for lack of capacity.
  add_bound_claim("ReadWriteOncePod");
  create(Manifest::node("cpu", 0));
  create(with_claim(Manifest::pod("key", 0)));
  start();
  placed("key");
  const auto at_gate = [&](int count) {
    await([&](auto&) { return metric("weft_pods_at_gate") == count; });
  };
  create(member("g", 0, 1, 3));
  create(member("g", 1, 1, 3));
  create(with_claim(member("g", 2, 1, 3)));
  event_on("g-2", "FailedScheduling");
  create_nodes(1, 4);
  at_gate(2);
  plane().kill("kube-scheduler");
  at_gate(0);
  EXPECT_EQ(metric("weft_held_pods"), 3)
      << "the hang-up was noticed, and it is not that the holds ran out";
  plane().start_scheduler({});
  at_gate(2);
  remove(pod_path("g-0"));
  remove(pod_path("key"));
  waits("g-2", "GangIncomplete");
  EXPECT_EQ(count_bound("g-"), 0);
  create(member("g", 0, 1, 3));
  nodes_of("g-", 3);
}

TEST_F(Gangs, AStartThatAKillBrokeOffIsCompletedOrUndone) {
  for (const std::string gang : {"fits", "crowded"}) {
    proxy().set_fault([](const kube::Call& call) {
      return call.path.ends_with("-1/binding") ? std::optional(403) : std::nullopt;
    });
    start();
    create(Manifest::node(gang, 3));
    for (int rank = 0; rank < 3; ++rank) {
      create(member(gang, rank, 1, 3).select("kubernetes.io/hostname", gang));
    }
    await([&](auto&) { return count_bound(gang) > 0; });
    plane().kill("weft");
    proxy().set_fault({});
    if (gang == "crowded") {
      create(Manifest::pod("squatter", 1)
                 .merge(R"({"spec":{"schedulerName":"other","nodeName":"crowded"}})"));
    }
    start_weft();
    await([&](auto&) { return count_bound(gang) == (gang == "fits" ? 3 : 0); });
  }
}

}  // namespace
}  // namespace weft
