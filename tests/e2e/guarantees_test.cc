// Guarantees and reservations on mixed and partly broken clusters, through the real kube-scheduler.

#include <thread>

#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "topology/levels.h"

namespace weft {
namespace {

class Guarantees : public RealCluster {
 protected:
  Guarantees() {
    create_for_this_test(Manifest(
        R"({"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass","metadata":{"name":"high"},"value":100})"));
  }

  static Manifest pod(const std::string& name, int gpus, const std::string& queue) {
    return Manifest::pod(name, gpus).key("queue", queue);
  }
  static Manifest high(Manifest pod) {
    return pod.merge(R"({"spec":{"priorityClassName":"high"}})");
  }

  void set_up(int nodes, const std::string& settings, const std::string& model = "H100") {
    for (int i = 1; i <= nodes; ++i) {
      create(Manifest::node(fmt::format("n{}", i), 8).label("nvidia.com/gpu.product", model));
    }
    create(Manifest::settings("quotas", settings));
    start();
  }

  // Whole-node pods named NAME-0, NAME-1 and so on.
  void submit(const std::string& name, int count, const std::string& queue, bool is_gang) {
    for (int i = 0; i < count; ++i) {
      Manifest member = pod(fmt::format("{}-{}", name, i), 8, queue);
      create(is_gang ? member.in_gang(name, count) : member);
    }
  }

  static double evictions() {
    return metric(R"(weft_api_writes_total{kind="eviction",result="done"})");
  }
};

TEST_F(Guarantees, AGuaranteeOfAModelCostsOneVictim) {
  set_up(8, "queues: [{name: a, guaranteed: {gpu/H100: 8}}]");
  submit("low", 8, "a", false);
  nodes_of("low", 8);
  create(high(pod("urgent", 1, "a")));
  placed("urgent");
  EXPECT_EQ(count_bound("low"), 7);
}

TEST_F(Guarantees, AGangThatIsPartlyBorrowedIsReclaimed) {
  set_up(4, "queues: [{name: a, guaranteed: {gpu: 24}}, {name: b, guaranteed: {gpu: 8}}]");
  submit("b", 3, "b", true);
  nodes_of("b", 3);
  submit("a", 3, "a", true);
  nodes_of("a", 3);
  EXPECT_TRUE(mentions(event_on("b-0", "Reclaimed"), "queue a reclaims its guarantee"));
  EXPECT_EQ(count_bound("b"), 0);
}

TEST_F(Guarantees, ACordonDoesNotLowerWhatAQueueMayReclaim) {
  create(Manifest::node("cordoned", 8).merge(R"({"spec":{"unschedulable":true}})"));
  set_up(3,
         "queues: [{name: a, guaranteed: {gpu: 24}}, {name: b}, {name: c, guaranteed: {gpu: 8}}]");
  submit("b", 3, "b", false);
  nodes_of("b", 3);
  submit("a", 3, "a", true);
  EXPECT_EQ(nodes_of("a", 3), "n1 n2 n3");
  EXPECT_EQ(metric("weft_guarantees_shrunk"), 1);
  create(pod("c", 8, "c"));
  EXPECT_TRUE(mentions(waits("c", "NoRoom"), "Asks for 8 GPUs"));
  await([](auto&) { return mentions(ask({"explain", "c"}).output, "Capacity is short"); });
}

TEST_F(Guarantees, APreemptorWhoseNodeIsDeletedTakesAnother) {
  set_up(3, "queues: [{name: a, guaranteed: {gpu: 8}}, {name: b}]");
  for (int i = 1; i <= 3; ++i) {
    Manifest borrower =
        pod(fmt::format("b-{}", i), 8, "b").select(kHostnameLabel, fmt::format("n{}", i));
    create(i == 2 ? borrower.annotate(sim::kStopSeconds, "1000") : high(borrower));
  }
  nodes_of("b", 3);
  create(pod("a", 8, "a"));
  event_on("b-2", "Reclaimed");
  remove("/api/v1/nodes/n2");
  EXPECT_FALSE(placed("a").starts_with("n2"));
  EXPECT_EQ(evictions(), 2);
}

TEST_F(Guarantees, APodThatIsStuckTerminatingGivesUpItsQuota) {
  set_up(2, "queues: [{name: a, limit: {gpu: 8}}]");
  create(pod("stuck", 8, "a").select(kHostnameLabel, "n1").annotate(sim::kStopSeconds, "1000"));
  placed("stuck");
  patch("/api/v1/nodes/n1",
        R"({"spec":{"taints":[{"key":"node.kubernetes.io/unreachable","effect":"NoSchedule"}]}})");
  remove(pod_path("stuck"), 1);
  create(pod("replacement", 8, "a"));
  waits("replacement", "OverQuota");
  const std::string outlook = ask({"explain", "replacement"}).output;
  EXPECT_TRUE(mentions(outlook, "will have quota"));
  std::this_thread::sleep_for(45s);  // A pod is stuck a minute after its grace period.
  EXPECT_EQ(count_bound("replacement"), 0);
  EXPECT_TRUE(placed("replacement").starts_with("n2"));
}

TEST_F(Guarantees, AnotherModelThanTheOneGuaranteedIsBorrowed) {
  set_up(1, "queues: [{name: a, guaranteed: {gpu/H100: 8}}, {name: b, guaranteed: {gpu/A100: 8}}]",
         "A100");
  create(pod("a", 8, "a"));
  placed("a");
  const JsonDocument queues(ask({"queues", "-o", "json"}).output);
  EXPECT_EQ((*queues.root()["queues"].items().begin())["borrowedGpus"].number(), 8);
  create(pod("more", 1, "a"));
  EXPECT_TRUE(
      mentions(waits("more", "NoRoom"), "guaranteed none of the GPU models that it may use"));
  create(pod("b", 8, "b"));
  placed("b");
  const JsonDocument usage(ask({"usage", "-o", "json"}).output);
  const Json row = *usage.root()["rows"].items().begin();
  EXPECT_GT(row["borrowedGpuHours"].number(), 0);
  EXPECT_EQ(row["guaranteedGpuHours"].number(), 0);
}

TEST_F(Guarantees, FreedQuotaGathersForTheJobThatWaitsForIt) {
  set_up(2, "evictions: false\nqueues: [{name: a, limit: {gpu: 8}}]");
  for (int i = 0; i < 8; ++i) create(pod(fmt::format("small-{}", i), 1, "a"));
  nodes_of("small", 8);
  create(high(pod("big", 8, "a")));
  waits("big", "OverQuota");
  EXPECT_TRUE(mentions(ask({"explain", "big"}).output, "it waits for 8 pods"));
  for (int i = 0; i < 7; ++i) {
    finish(fmt::format("small-{}", i));
    create(pod(fmt::format("later-{}", i), 1, "a"));
  }
  waits("later-6", "Reserved");
  EXPECT_FALSE(mentions(ask({"explain", "later-6"}).output, "even if every pod"));
  finish("small-7");
  placed("big");
  EXPECT_EQ(count_bound("later"), 0);
}

TEST_F(Guarantees, AStartThatIsFarOffIdlesNoGpu) {
  set_up(8, "queues: [{name: a}, {name: b}]");
  create(pod("month", 1, "a").key("max-runtime", "30d"));
  placed("month");
  submit("all", 8, "b", true);
  await([](auto&) {
    return mentions(ask({"explain", "gang/all"}).output, "beyond reservationHorizon");
  });
  create(pod("small", 1, "a"));
  placed("small");
  create(pod("longer", 8, "a").key("max-runtime", "60d"));
  waits("longer", "Reserved");
}

TEST_F(Guarantees, NothingIsReservedBehindAnotherSchedulersPod) {
  set_up(2, "queues: [{name: a}]");
  create(
      Manifest::pod("foreign", 1).merge(R"({"spec":{"schedulerName":"other","nodeName":"n1"}})"));
  placed("foreign");
  submit("all", 2, "a", true);
  waits("all-0", "NoRoom");
  create(pod("later", 8, "a"));
  EXPECT_TRUE(placed("later").starts_with("n2"));
}

TEST_F(Guarantees, ScavengerWorkUsesReservedGpusUntilTheyAreWanted) {
  set_up(1, "queues: [{name: a}, {name: b, minRuntime: 1h}]");
  create(pod("running", 4, "a"));
  placed("running");
  create(pod("head", 8, "a"));
  waits("head", "NoRoom");
  create(high(pod("scavenger", 4, "b").key("preemptible", "always")));
  placed("scavenger");
  create(pod("typo", 1, "b").key("preemptible", "alway"));
  EXPECT_TRUE(mentions(waits("typo", "Invalid"), "always"));
  // Only the Binding tells the next run that the pod is scavenger work.
  plane().kill("weft");
  start_weft();
  plane().wait_for_weft();
  finish("running");
  placed("head");
  EXPECT_TRUE(mentions(event_on("scavenger", "Reclaimed"), "scavenger work"));
}

}  // namespace
}  // namespace weft
