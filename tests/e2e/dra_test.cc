// Claims through the real kube-scheduler and claim controller.
#include <atomic>

#include "demo/hardware.h"
#include "tests/e2e/dra_fixture.h"

namespace weft {
namespace {

class Dra : public DraFixture {
 protected:
  void SetUp() override {
    DraFixture::SetUp();
    if (!IsSkipped()) create(sim::gpu_class());
  }

  // Its NVLink pairs are 0-2, 1-3, 4-5 and 6-7, and kube-scheduler would give 0-1 and 2-3.
  void add_paired_node(const std::string& name) {
    add_dra_node(Manifest::node(name, 0).key("topology", sim::bridged_pairs_server()), 8);
  }
  // Each pod has a pair, which is the one that its Binding names.
  void expect_pairs(const std::string& prefix, int count) {
    nodes_of(prefix, count);
    const sim::PodStatuses pods = await([](auto&) { return true; });
    const std::set<std::string> pairs = {"0,2", "1,3", "4,5", "6,7"};
    int paired = 0;
    for (const auto& [pod, devices] : list_devices()) {
      const std::string cards = replaced(devices, "gpu-", "");
      paired +=
          pod.starts_with(prefix) && pairs.contains(cards) && pods.at(pod).gpus == cards ? 1 : 0;
    }
    EXPECT_EQ(paired, count);
  }
  void create_priority_class(int value) {
    create_for_this_test(
        from_yaml(fmt::format("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: "
                              "{{name: p{0}}}, value: {0}}}",
                              value)));
  }
};

TEST_F(Dra, GivesEachOfABurstOfClaimsAnNvlinkPair) {
  for (int i = 0; i < 25; ++i) add_paired_node(fmt::format("n{}", i));
  add_template("pair", "{name: r, exactly: {IS(H100), count: 2}}");
  start_all();
  for (int i = 0; i < 100; ++i) create(claiming(fmt::format("p{}", i), "pair"));
  expect_pairs("p", 100);
}

TEST_F(Dra, StartsAGangWholeAndFreesItsDevices) {
  add_paired_node("n1");
  add_template("pair", "{name: r, exactly: {IS(H100), count: 2}}");
  start_all();
  for (const std::string gang : {"a", "b"}) {
    for (int rank = 0; rank < 4; ++rank) {
      create(claiming(gang + std::to_string(rank), "pair").in_gang(gang, 4));
    }
    if (gang == "a") expect_pairs("a", 4);
  }
  all_wait("b", 4, "NoRoom");
  for (int rank = 0; rank < 4; ++rank) finish("a" + std::to_string(rank));
  expect_pairs("b", 4);
}

TEST_F(Dra, LetsAGangAndALaterPodShareAClaim) {
  add_paired_node("n1");
  create(sim::gpu_claim("shared", 2));
  start_all();
  for (const std::string name : {"g0", "g1", "g2"}) {
    create(Manifest::pod(name, 0).claim("shared").in_gang("g", 3));
  }
  nodes_of("g", 3);
  create(Manifest::pod("later", 0).claim("shared"));
  EXPECT_EQ(devices_of("later"), "gpu-0,gpu-2");
  EXPECT_EQ(list_devices().size(), 4U);
  shares_cards_ = true;
}

TEST_F(Dra, EvictsOnlyFromDevicesThatTheClaimSelects) {
  for (const int value : {1, 5, 8, 9}) create_priority_class(value);
  for (const std::string product : {"A100", "H100"}) {
    add_dra_node(Manifest::node(to_lower(product), 0), 4, product);
    add_template(to_lower(product),
                 fmt::format("{{name: r, exactly: {{IS({}), count: 4}}}}", product));
  }
  const auto submit = [&](const std::string& name, const std::string& product, int priority) {
    create(claiming(name, product)
               .merge(fmt::format(R"({{"spec":{{"priorityClassName":"p{}"}}}})", priority)));
  };
  start_all();
  submit("low", "a100", 1);
  submit("high", "h100", 8);
  placed("low");
  placed("high");
  submit("middling", "h100", 5);
  waits("middling", "NoRoom");
  submit("highest", "h100", 9);
  EXPECT_EQ(placed("highest"), "h100:0,1,2,3");
  EXPECT_EQ(placed("low"), "a100:0,1,2,3");
  EXPECT_EQ(metric(R"(weft_evictions_total{reason="Preempted"})"), 1);
}

TEST_F(Dra, ChargesTheAlternativeThatAClaimGets) {
  add_dra_node(Manifest::node("n1", 0), 8, "small");
  add_template(
      "either",
      "{name: r, firstAvailable: [{name: one, IS(large)}, {name: two, IS(small), count: 2}]}");
  create(Manifest::settings("quotas", "queues: [{name: q, limit: {gpu: 3}}]"));
  start_all();
  for (const char* name : {"p0", "p1"}) create(claiming(name, "either").key("queue", "q"));
  nodes_of("p", 1);
  EXPECT_TRUE(mentions(all_wait("p", 1, "OverQuota"), "has a limit of 3 GPUs, and uses 2 GPUs"));
  EXPECT_EQ(list_devices().size(), 1U);
}

TEST_F(Dra, SharesANodeWithPlainPodsAndWithClaimsThatItDoesNotUnderstand) {
  patch("/apis/resource.k8s.io/v1/deviceclasses/gpu.nvidia.com",
        R"({"spec":{"extendedResourceName":"nvidia.com/gpu"}})");
  // To the kube-scheduler of 1.34, a count of zero still means that the node has a device plugin.
  add_dra_node(
      Manifest::node("n1", 0).merge(
          R"({"status":{"capacity":{"nvidia.com/gpu":null},"allocatable":{"nvidia.com/gpu":null}}})"),
      9);
  add_template("known", "{name: r, exactly: {IS(H100)}}");
  add_template("strange",
               "{name: r, exactly: {deviceClassName: gpu.nvidia.com, selectors: [{cel: "
               "{expression: '[1].all(x, x > 0)'}}]}}");
  start_all();
  for (int i = 0; i < 3; ++i) {
    create(Manifest::pod(fmt::format("p-plain-{}", i), 1));
    for (const char* kind : {"known", "strange"}) {
      create(claiming(fmt::format("p-{}-{}", kind, i), kind));
    }
  }
  nodes_of("p-", 9);
  std::set<std::string> given;
  for (const auto& [pod, devices] : list_devices()) {
    given.insert(devices);
    EXPECT_EQ(placed(pod), "n1:" + replaced(devices, "gpu-", "")) << pod;
  }
  EXPECT_EQ(given.size(), 9U);
  EXPECT_TRUE(mentions(event_on("p-strange-0", "ClaimDelegated"), "weft does not evaluate"));
  create(Manifest::pod("late", 1));
  waits("late", "NoRoom");
}

TEST_F(Dra, RespectsATaintRuleAndRepeatsConfigurations) {
  add_dra_node(Manifest::node("n1", 0), 2);
  patch(
      "/apis/resource.k8s.io/v1/deviceclasses/gpu.nvidia.com",
      R"({"spec":{"config":[{"opaque":{"driver":"gpu.nvidia.com","parameters":{"from":"class"}}}]}})");
  create_for_this_test(from_yaml(
      "{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {name: "
      "drain}, spec: "
      "{deviceSelector: {selectors: [{cel: {expression: \"device.attributes['gpu.nvidia.com']"
      ".uuid.endsWith('0')\"}}]}, taint: {key: drain, effect: NoSchedule}}}"));
  const Manifest claim = sim::gpu_claim("c", 1).merge(
      R"({"spec":{"devices":{"config":[{"opaque":{"driver":"gpu.nvidia.com","parameters":{"from":"claim"}}}]}}})");
  create(claim);
  create(Manifest::pod("p", 0).claim("c"));
  start_all();
  EXPECT_EQ(devices_of("p"), "gpu-1");
  const std::string config = field(claim, "status.allocation.devices.config");
  EXPECT_LT(config.find(R"("from":"class")"), config.find("FromClaim")) << config;
  remove(pod_path("p"));
  await_field(claim, "metadata.finalizers", "");
  await_field(claim, "metadata.annotations", "");
  EXPECT_EQ(field(claim, "status.allocation"), "");
}

// weft is killed whenever it has made a few more calls for claims, one of which is then lost.
TEST_F(Dra, SurvivesKillsBetweenItsWrites) {
  add_paired_node("n1");
  add_template("pair", "{name: r, exactly: {IS(H100), count: 2}}");
  const auto calls_left = std::make_shared<std::atomic<int>>(2);
  proxy().set_fault([calls_left](const kube::Call& call) -> std::optional<int> {
    const bool is_counted = call.path.find("/resourceclaims/") != std::string::npos;
    return is_counted && --*calls_left < 0 ? std::optional(503) : std::nullopt;
  });
  start_all();
  for (int i = 0; i < 4; ++i) create(claiming(fmt::format("p{}", i), "pair").in_gang("g", 4));
  for (const int calls : {7, 11, 1'000'000}) {
    await([&](auto&) { return *calls_left < 0 || count_bound("p") == 4; });
    plane().kill("weft");
    remove("/apis/coordination.k8s.io/v1/namespaces/default/leases");
    *calls_left = calls;
    start_weft();
  }
  expect_pairs("p", 4);
}

}  // namespace
}  // namespace weft
