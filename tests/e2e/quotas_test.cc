// Quotas, preemption, reservation and the ledger, through the real kube-scheduler.

#include "base/clock.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/ledger.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "topology/levels.h"

namespace weft {
namespace {

class Quotas : public RealCluster {
 protected:
  Quotas() {
    create_for_this_test(Manifest(
        R"({"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass","metadata":{"name":"high"},"value":100})"));
  }

  static Manifest high(const std::string& name, int gpus) {
    return Manifest::pod(name, gpus).merge(R"({"spec":{"priorityClassName":"high"}})");
  }

  static Manifest on(Manifest pod, const std::string& node) {
    return pod.select(kHostnameLabel, node);
  }

  void add_nodes(int count, int gpus) {
    for (int i = 1; i <= count; ++i) create(Manifest::node(fmt::format("n{}", i), gpus));
  }

  void edit_settings(const std::string& yaml) {
    const Manifest changed = Manifest::settings("quotas", yaml);
    patch(changed.path(), changed.json());
  }

  void restart_weft() {
    plane().kill("weft");
    start_weft();
    plane().wait_for_weft();
  }

  static double evictions() {
    return metric(R"(weft_api_writes_total{kind="eviction",result="done"})");
  }

  bool is_marked(const std::string& node) {
    const JsonDocument object = get("/api/v1/nodes/" + node);
    return object.root()["metadata"]["annotations"][keys::kNoScaleDown].text() == "true";
  }

  double saved_gpu_hours() {
    LedgerCopy copy;
    const JsonDocument all = get("/api/v1/namespaces/default/configmaps");
    for (const Json object : all.root()["items"].items()) {
      LedgerFormat("default", "weft").decode(object, copy);
    }
    double hours = 0;
    for (const auto& [id, rows] : copy.pages) {
      for (const LedgerRow& row : rows) {
        EXPECT_EQ(row.key, (LedgerKey{"default", "default", "a \"quoted\" center", "H100"}));
        EXPECT_NEAR(row.cost, 2 * row.borrowed_gpu_hours, 1e-9);
        hours += row.borrowed_gpu_hours;
      }
    }
    return hours;
  }
};

TEST_F(Quotas, UselessEviction) {
  add_nodes(4, 8);
  for (int i = 0; i < 32; ++i) {
    const std::string node = fmt::format("n{}", i / 8 + 1);
    create(on(i % 8 < 6 ? high(fmt::format("fill-high-{}", i), 1)
                        : Manifest::pod(fmt::format("fill-low-{}", i), 1),
              node));
  }
  start();
  nodes_of("fill", 32);
  create(high("big", 8));
  waits("big", "NoRoom");
  create(high("small", 1));
  placed("small");
  EXPECT_EQ(evictions(), 1);
  EXPECT_EQ(count_bound("fill-low"), 7);
}

TEST_F(Quotas, UselessEvictionForAGang) {
  for (int i = 1; i <= 3; ++i) {
    create(Manifest::node(fmt::format("n{}", i), 4).label("pool", i < 3 ? "yes" : "no"));
    create(Manifest::pod(fmt::format("low-{}", i), 4));
  }
  start();
  nodes_of("low", 3);
  for (int i = 0; i < 3; ++i) {
    create(high(fmt::format("g-{}", i), 4).in_gang("g", 3).select("pool", "yes"));
  }
  waits("g-0", "NeverFits");
  // Each of these sets off a round, and the last is placed after them all.
  for (int i = 0; i < 5; ++i) {
    patch("/api/v1/nodes/n3", fmt::format(R"({{"metadata":{{"labels":{{"try":"{}"}}}}}})", i));
  }
  create(Manifest::pod("after", 0).select("try", "4"));
  placed("after");
  EXPECT_EQ(evictions(), 0);
}

TEST_F(Quotas, NothingIsEvictedForAPodThatKubeSchedulerRefusesAnyway) {
  add_nodes(1, 8);
  create(Manifest::pod("low", 8));
  start();
  placed("low");
  create(
      high("broken", 8)
          .merge(
              R"({"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"mistyped"}}]}})"));
  await([](const auto& pods) {
    return static_cast<bool>(
        mentions(pods.at("broken").why, "Waits for its PersistentVolumeClaim"));
  });
  EXPECT_EQ(evictions(), 0);
}

TEST_F(Quotas, FreedCapacityIsNotStolenEvenAcrossARestart) {
  add_nodes(2, 5);
  create(Manifest::node("n3", 2));
  create(Manifest::pod("quick", 3));
  create(Manifest::pod("slow", 3).annotate(sim::kStopSeconds, "1000"));
  start();
  placed("quick");
  placed("slow");
  for (const std::string name : {"g-0", "g-1"}) create(high(name, 3).in_gang("g", 2));
  EXPECT_TRUE(mentions(event_on("slow", "Preempted"), "to free capacity for gang default/g"));
  await([](const auto& pods) { return !pods.contains("quick"); });
  create(Manifest::pod("quick-again", 3));
  EXPECT_TRUE(mentions(waits("quick-again", "Reserved"), "reserved for gang default/g"));
  EXPECT_EQ(evictions(), 2);

  restart_weft();
  // Priority would put this one first, were it not for the reservation.
  create(
      high("older-rival", 3).merge(R"({"spec":{"priorityClassName":"system-cluster-critical"}})"));
  waits("older-rival", "Reserved");
  remove(pod_path("older-rival"));
  remove(pod_path("slow"));
  create(Manifest::pod("slow-again", 3));
  EXPECT_EQ(nodes_of("g-", 2), "n1 n2");
  EXPECT_EQ(evictions(), 0);
  EXPECT_EQ(count_bound("quick") + count_bound("slow"), 0);
  await([&](auto&) {
    const JsonDocument lead = get(pod_path("g-0"));
    return lead.root()["status"].dump().find(keys::kPreemptionCondition) == std::string::npos;
  });
}

TEST_F(Quotas, HalfAGang) {
  add_nodes(1, 5);
  for (int i = 0; i < 3; ++i) create(Manifest::pod(fmt::format("low-{}", i), 1).in_gang("low", 3));
  start();
  nodes_of("low", 3);
  for (int i = 0; i < 3; ++i) create(high(fmt::format("high-{}", i), 1).in_gang("high", 3));
  nodes_of("high", 3);
  nodes_of("low", 0);
}

TEST_F(Quotas, AGangIsEvictedWholeThroughThrottlingAndServerErrors) {
  add_nodes(1, 3);
  for (int i = 0; i < 3; ++i) create(Manifest::pod(fmt::format("low-{}", i), 1).in_gang("low", 3));
  proxy().set_fault([tries = std::make_shared<std::atomic<int>>()](const kube::Call& call) {
    constexpr std::array<std::optional<int>, 5> kAnswers = {std::nullopt, 429, 500, std::nullopt,
                                                            429};
    const auto index = static_cast<std::size_t>(call.path.ends_with("/eviction") ? (*tries)++ : 0);
    return index < kAnswers.size() ? kAnswers.at(index) : std::nullopt;
  });
  start();
  nodes_of("low", 3);
  create(high("high", 3));
  EXPECT_EQ(placed("high"), "n1:0,1,2");
}

TEST_F(Quotas, APreemptionOutlastsABudgetThatIsStillBeingProcessed) {
  add_nodes(1, 1);
  create(Manifest::pod("low", 1).label("app", "guarded"));
  const Manifest budget(
      R"({"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"name":"b","namespace":"default"},
      "spec":{"maxUnavailable":1,"selector":{"matchLabels":{"app":"guarded"}}}})");
  create_for_this_test(budget);
  const auto process = [this, path = budget.path()](int generation) {
    patch(path + "/status",
          fmt::format(R"({{"status":{{"observedGeneration":{},"disruptionsAllowed":1}}}})",
                      generation));
  };
  process(1);
  const auto tries = std::make_shared<std::atomic<int>>();
  proxy().set_fault([=, this, path = budget.path()](const kube::Call& call) {
    const int attempt = call.path.ends_with("/eviction") ? ++*tries : 0;
    if (attempt == 1) patch(path, R"({"spec":{"maxUnavailable":2}})");
    if (attempt == 2) process(2);
    return std::nullopt;
  });
  start();
  await([](const sim::PodStatuses& pods) { return pods.at("low").phase == "Running"; });
  create(high("high", 1));
  EXPECT_EQ(placed("high"), "n1:0");
  EXPECT_EQ(*tries, 2);
}

TEST_F(Quotas, ADisruptionBudgetIsNotSpentTwice) {
  add_nodes(3, 4);
  create(on(Manifest::pod("bare", 4), "n3"));
  for (const std::string node : {"n1", "n2"}) {
    create(on(Manifest::pod("guarded-" + node, 4).label("app", "guarded"), node));
  }
  const Manifest budget(
      R"({"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"name":"b","namespace":"default"},
      "spec":{"minAvailable":1,"selector":{"matchLabels":{"app":"guarded"}}}})");
  create_for_this_test(budget);
  start();
  plane().start_controller_manager();
  placed("bare");
  await([&](auto&) {
    const JsonDocument object = get(budget.path());
    return object.root()["status"]["disruptionsAllowed"].integer() == 1;
  });
  plane().kill("kube-controller-manager");  // So that the budget's status is not worked out anew.
  for (const std::string name : {"high-1", "high-2", "high-3"}) create(high(name, 4));
  nodes_of("high", 2);
  EXPECT_TRUE(mentions(waits("high-3", "DisruptionBudget"), "default/b allows 0 disruptions"));
  EXPECT_EQ(count_bound("guarded"), 1);
  EXPECT_EQ(count_bound("bare"), 0);
  EXPECT_EQ(metric(R"(weft_api_writes_total{kind="eviction",result="refused"})"), 0);

  remove(budget.path());
  placed("high-3");
}

TEST_F(Quotas, ALimitHoldsAndItsEditsApplyLiveUnlessBroken) {
  add_nodes(1, 8);
  create(
      Manifest::settings("quotas", "queues: [{name: q, namespaces: [default], limit: {gpu: 2}}]"));
  for (int i = 0; i < 6; ++i) create(Manifest::pod(fmt::format("p{}", i), 1));
  start();
  nodes_of("p", 2);
  waits("p2", "OverQuota");
  finish("p0");
  placed("p2");
  EXPECT_EQ(count_bound("p"), 3);

  edit_settings("queues: [{name: q, namespaces: [default], limit: {gpu: 3}}]");
  placed("p3");
  await([&](auto&) {
    const kube::Reply saved = plane().client().send(
        kube::Call::get(kube::object_path("default", "configmaps", "weft-accepted-settings")));
    return saved.body.find("gpu: 3") != std::string::npos;
  });
  edit_settings("queues:\n  - name: q\n    limt: {gpu: 8}");
  EXPECT_TRUE(mentions(
      event_on("quotas", "InvalidSettings"),
      R"(ConfigMap quotas: key "settings.yaml": line 3: limt: unknown key; did you mean "limit"?)"));
  restart_weft();
  create(Manifest::pod("late", 1));
  EXPECT_TRUE(mentions(waits("late", "OverQuota"), "has a limit of 3 GPUs, and uses 3 GPUs"));
  EXPECT_EQ(count_bound("p"), 4);
}

TEST_F(Quotas, ABigPodDoesNotStarveAndItsNodeIsMarkedMeanwhile) {
  add_nodes(1, 8);
  create(Manifest::settings("quotas", "evictions: false"));
  for (int i = 0; i < 8; ++i) create(Manifest::pod(fmt::format("small-{}", i), 1));
  start();
  nodes_of("small", 8);
  create(high("big", 8));
  waits("big", "NoRoom");
  await([&](auto&) { return is_marked("n1"); });
  for (int i = 0; i < 7; ++i) {
    finish(fmt::format("small-{}", i));
    create(Manifest::pod(fmt::format("later-{}", i), 1));
    waits(fmt::format("later-{}", i), "Reserved");
  }
  finish("small-7");
  placed("big");
  EXPECT_EQ(count_bound("later") + evictions(), 0);
  for (int i = 0; i < 7; ++i) remove(pod_path(fmt::format("later-{}", i)));
  await([&](auto&) { return !is_marked("n1"); });
}

TEST_F(Quotas, ARuntimeIsEnforcedAsTheBindingRecordedIt) {
  add_nodes(1, 8);
  create(Manifest::pod("p", 1).key("max-runtime", "4s"));
  create(Manifest::pod("typo", 1).key("max-runtime", "90"));
  start();
  placed("p");
  patch(pod_path("p"), R"({"metadata":{"annotations":{"weft.scheduler/max-runtime":"9d"}}})");
  EXPECT_TRUE(mentions(event_on("p", "RuntimeEnding"), "runtime limit of 4s"));
  event_on("p", "RuntimeExceeded");
  await([](const auto& pods) { return !pods.contains("p"); });
  EXPECT_TRUE(
      mentions(waits("typo", "Invalid"), "weft.scheduler/max-runtime: \"90\" is not a duration"));
}

TEST_F(Quotas, TheLedgerSurvivesAStopAndAKillAndCountsNothingTwice) {
  create(Manifest::node("n1", 8).label("nvidia.com/gpu.product", "H100"));
  create(Manifest::settings("quotas", "models: [{match: h100, costPerHour: 2}]"));
  create(Manifest::pod("p", 8).key("cost-center", "a \"quoted\" center"));
  start();
  placed("p");
  const JsonDocument pod = get(pod_path("p"));
  const Time bound_at = parse_time(pod.root()["metadata"]["annotations"][keys::kBoundAt].text());
  const auto stop_and_compare = [&] {
    const std::chrono::duration<double> at_least = wall_now() - bound_at;
    plane().process("weft").signal(SIGTERM);
    plane().process("weft").wait(60s);
    const std::chrono::duration<double> at_most = wall_now() - bound_at;
    const double seconds = saved_gpu_hours() * 3600 / 8;
    // The first run starts counting when it hears that the Binding has landed.
    EXPECT_GT(seconds, at_least.count() - 1);
    EXPECT_LT(seconds, at_most.count() + 0.01);
  };
  sleep_for(2s);
  stop_and_compare();
  restart_weft();
  sleep_for(2s);
  restart_weft();
  stop_and_compare();
}

}  // namespace
}  // namespace weft
