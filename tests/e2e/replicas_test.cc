// Two replicas. kube-scheduler always calls the second, which starts as the follower.
#include <fmt/core.h>

#include <csignal>

#include "base/clock.h"
#include "kube/lease.h"
#include "tests/e2e/cluster.h"
#include "tests/e2e/prometheus.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

constexpr auto kSecond = sim::ControlPlane::Replica::second;

class Replicas : public RealCluster {
 protected:
  void start_both() {
    start_weft({"--leader-elect"});
    plane().wait_for_weft();
    plane().start_weft(weft_program(), plane().kubeconfig(),
                       {"--leader-elect", "--grpc-listen", grpc_of_second_}, kSecond);
    plane().start_scheduler({.extender_url = plane().weft_url(kSecond)});
    plane().wait_for_weft(kSecond);
  }

  static std::string metrics_of_second() {
    return kube::Client({.server = {plane().weft_metrics_url(kSecond)}})
        .send(kube::Call::get("/metrics"))
        .body;
  }

  static void await_takeover() {
    ASSERT_TRUE(
        sim::wait_until([] { return mentions(metrics_of_second(), "\nweft_leader 1\n"); }, 2min));
  }

  const std::string grpc_of_second_ = fmt::format("127.0.0.1:{}", sim::free_port());
};

TEST_F(Replicas, AFollowerForwardsAndTakesOverFromALeaderThatRetires) {
  create(Manifest::node("n1", 8));
  start_both();
  for (const char* name : {"g-0", "g-1", "g-2"}) create(Manifest::pod(name, 2).in_gang("g", 3));
  EXPECT_EQ(nodes_of("g-", 3), "n1 n1 n1");
  EXPECT_TRUE(mentions(ask({"explain", "g-0", "--server", grpc_of_second_}).output, "3 running"));
  EXPECT_TRUE(mentions(ask({"explain", "none", "--server", grpc_of_second_}).errors, "has no pod"));
  EXPECT_TRUE(mentions(metrics_of_second(), "\nweft_leader 0\n"));
  EXPECT_FALSE(mentions(metrics_of_second(), "weft_gpus"));

  plane().process("weft").signal(SIGTERM);
  EXPECT_EQ(plane().process("weft").wait(1min), 0);
  const JsonDocument lease = get("/apis/coordination.k8s.io/v1/namespaces/default/leases/weft");
  EXPECT_FALSE(
      mentions(lease.root()["spec"]["holderIdentity"].text(), plane().weft_url().substr(7)));
  create(Manifest::pod("next", 2));
  EXPECT_EQ(placed("next"), "n1:6,7");
}

TEST_F(Replicas, TheNextLeaderSaysWhyADeletedJobWasEvictedAndForWhom) {
  create(Manifest(R"({"apiVersion": "v1", "kind": "ConfigMap", "data": {"version": "2"},
                      "metadata": {"name": "weft-history-0", "namespace": "default"}})"));
  create(Manifest::settings("teams",
                            "queues: [{name: speech, guaranteed: {gpu: 8}}, {name: vision}]"));
  create(Manifest::node("n1", 8).label(kRackLabel, "r1"));
  create(Manifest::node("n2", 1).label(kRackLabel, "r2"));
  Prometheus prometheus(plane().weft_metrics_url(kSecond), {"second"});
  start_both();
  for (const char* name : {"train-0", "train-1"}) {
    create(Manifest::pod(name, 4).in_gang("train", 2).key("queue", "vision"));
  }
  EXPECT_EQ(nodes_of("train-", 2), "n1 n1");
  create(Manifest::pod("urgent", 8).key("queue", "speech"));
  placed("urgent");
  create(Manifest::pod("unseen", 1).key("queue", "vision"));
  placed("unseen");

  // The history is saved by the timer alone, since the leader is killed.
  const auto read_saved = [] { return ask({"history", "--direct", "--weft-namespace=default"}); };
  ASSERT_TRUE(sim::wait_until(
      [&] { return static_cast<bool>(mentions(read_saved().output, "unseen")); }, 1min));
  EXPECT_TRUE(mentions(read_saved().errors, R"(weft-history-0: it has version "2")"));
  EXPECT_TRUE(mentions(plane().log("weft"), "cannot read a page of the history"));
  plane().kill("weft");
  remove(pod_path("unseen"));
  await_takeover();
  plane().wait_for_weft(kSecond);

  for (const char* name : {"gang/train", "train", "train-1"}) {
    const std::string answer = ask({"explain", name, "--server", grpc_of_second_}).output;
    EXPECT_TRUE(mentions(answer, "Ended: Evicted (Reclaimed for default/urgent)"));
    EXPECT_TRUE(mentions(answer, "queue speech reclaims its guarantee"));
    EXPECT_TRUE(mentions(answer, "2 pods on n1 in rack r1"));
  }
  EXPECT_TRUE(mentions(ask({"explain", "unseen", "--server", grpc_of_second_}).output,
                       "It went while no leader was watching"));
  EXPECT_TRUE(mentions(ask({"history", "--server", grpc_of_second_}).errors, "weft-history-0"));
  const std::string query =
      R"(weft_workload_eviction_timestamp_seconds{namespace="default", workload="train",
         reason="Reclaimed", evicted_for="urgent", evicted_for_queue="speech"})";
  prometheus.wait_for_first_scrape();
  EXPECT_TRUE(sim::wait_until([&] { return prometheus.query(query).size() == 1; }, 1min));

  plane().process("weft-2").signal(SIGTERM);
  EXPECT_EQ(plane().process("weft-2").wait(1min), 0);
  EXPECT_TRUE(mentions(read_saved().output, "Unknown"));
  const JsonDocument unreadable = get(kube::object_path("default", "configmaps", "weft-history-0"));
  EXPECT_EQ(unreadable.root()["data"].dump(), R"({"version":"2"})");
}

// The fixture checks that no GPU is given twice. There are exactly as many as are asked for.
TEST_F(Replicas, KillingTheLeaderAmidBindsLosesNothing) {
  for (int i = 0; i < 12; ++i) create(Manifest::node(fmt::format("n{}", i), 8));
  std::atomic<int> bindings = 0;
  proxy().set_fault([&](const kube::Call& call) {
    if (call.path.ends_with("/binding") && ++bindings == 30) {
      plane().process("weft").signal(SIGKILL);
    }
    return std::nullopt;
  });
  start_both();
  for (int i = 0; i < 96; ++i) {
    Manifest pod = Manifest::pod(fmt::format("p{}", i), 1);
    create(i % 8 < 4 ? pod : pod.in_gang(fmt::format("g{}", i / 8), 4));
  }
  await_takeover();
  nodes_of("p", 96);
  proxy().set_fault({});
}

TEST_F(Replicas, AFrozenLeaderThatWakesWritesNothing) {
  create(Manifest::node("n1", 8));
  proxy();
  start_both();
  // When it wakes, this one's eviction is due, and it sees the others before it sees them bound.
  create(Manifest::pod("timed", 1).key("max-runtime", "10s"));
  placed("timed");
  plane().process("weft").signal(SIGSTOP);
  for (int i = 0; i < 8; ++i) create(Manifest::pod(fmt::format("p{}", i), 1));
  await_takeover();
  nodes_of("p", 8);

  std::atomic<int> writes = 0;
  proxy().set_fault([&](const kube::Call& call) {
    if (call.method != "GET") ++writes;
    return std::nullopt;
  });
  plane().process("weft").signal(SIGCONT);
  await([](auto&) {
    return mentions(plane().log("weft"), "no longer the leader") && probe("/readyz").ok();
  });
  EXPECT_EQ(metric("weft_leader"), 0);
  plane().process("weft").signal(SIGTERM);
  EXPECT_EQ(plane().process("weft").wait(1min), 0);
  EXPECT_EQ(writes, 0);
  proxy().set_fault({});
}

TEST_F(Replicas, ALeaseThatCannotBeRenewedLapsesAndItsTermNeverResumes) {
  std::atomic<bool> is_cut_off = false;
  proxy().set_fault([&](auto&) { return is_cut_off ? std::optional(500) : std::nullopt; });
  const auto options = [](const std::string& name) {
    return kube::Lease::Options{"default", "test", name, name + ":1", 3s, 2s, 200ms};
  };
  kube::Lease first(kube::read_kubeconfig(plane().directory() / "proxied"), options("first"));
  await([&](auto&) { return first.term().has_value(); });
  const auto term = first.term();
  kube::Lease second(plane().client().config(), options("second"));
  await([&](auto&) { return second.address_of_holder() == "first:1"; });

  is_cut_off = true;
  await([&](auto&) { return second.term().has_value(); });
  EXPECT_FALSE(first.term());
  is_cut_off = false;
  second.resign();
  await([&](auto&) { return first.term().has_value(); });
  EXPECT_GT(first.term(), term);
  first.resign();
  proxy().set_fault({});
}

}  // namespace
}  // namespace weft
