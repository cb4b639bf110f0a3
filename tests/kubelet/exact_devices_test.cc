// Bursts of pods of many shapes under the real kubelet. The container runtime stands in, for speed.

#include <fmt/format.h>

#include <random>

#include "agent/nvml_api.h"
#include "base/clock.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "tests/kubelet/real_kubelet.h"
#include "tests/kubelet/stand_in_runtime.h"

namespace weft {
namespace {

constexpr const char* kMig = "nvidia.com/mig-1g.10gb";

JsonValue container(const std::string& name, const JsonValue& limits) {
  return {{"name", name},
          {"image", "any"},
          {"imagePullPolicy", "Never"},
          {"resources", {{"limits", limits}}}};
}

JsonValue whole(const std::string& name, int gpus) {
  return container(name, {{keys::kNvidiaGpu, gpus}});
}

Manifest pod_of(const std::string& name, const JsonValue& spec) {
  return Manifest::pod(name, 0).merge(to_text({{"spec", spec}}));
}

// Between them, one of each takes 12 whole cards, shares of one or two more, and 2 MIG instances.
std::vector<JsonValue> shapes() {
  JsonValue sidecar = whole("sidecar", 1);
  sidecar["restartPolicy"] = "Always";
  const auto one = [](const JsonValue& only) { return JsonValue::array({only}); };
  return {{{"containers", one(whole("main", 1))}},
          {{"containers", one(whole("main", 2))}},
          {{"containers", {whole("main", 1), whole("second", 1)}}},
          {{"initContainers", one(whole("init", 1))}, {"containers", one(whole("main", 2))}},
          {{"initContainers", one(whole("init", 2))}, {"containers", one(whole("main", 1))}},
          {{"initContainers", one(whole("init", 1))},
           {"containers", one(container("main", JsonValue::object()))}},
          {{"initContainers", one(sidecar)}, {"containers", one(whole("main", 1))}},
          {{"containers", one(container("main", {{kGpuPercent, 30}}))}},
          {{"initContainers", one(container("init", {{kGpuMemoryGib, 10}}))},
           {"containers", one(container("main", {{kGpuMemoryGib, 20}}))}},
          {{"containers",
            {container("main", {{kGpuPercent, 20}, {kGpuMemoryGib, 8}}),
             container("second", {{kGpuPercent, 20}, {kGpuMemoryGib, 4}})}}},
          {{"containers", one(container("main", {{kMig, 2}}))}}};
}

class ExactDevices : public RealKubelet {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(RealKubelet::SetUp());
    runtime_.emplace(kRuntimeSocket);
    std::vector<std::string> states(14, "switched");
    states.resize(16, "mig 1g.10gb 1g.10gb 3g.40gb");
    gpus_.install(states);
    start_agent("allocate");  // Before there is a socket, or a node.
    start_kubelet();
    await_node([](const NodeSpec& node) {
      return node.topology && node.allocatable.gpus == 14 &&
             node.allocatable.other(kGpuMemoryGib) > 0 &&
             node.allocatable.other(kGpuPercent) == 1400 && node.allocatable.other(kMig) == 4;
    });
  }

  void TearDown() override {
    kubelet_.reset();
    RealKubelet::TearDown();
  }

  // Judged by the UUIDs that the runtime was told, "GPU-3" or "MIG-14-1", and by nothing of the
  // agent's.
  std::string cards_given_to(const std::string& pod, std::set<std::string>& given_whole) {
    GpuSet cards;
    for (auto& [name, environment] : runtime_->given_to(pod)) {
      for (const std::string_view uuid : split(environment["NVIDIA_VISIBLE_DEVICES"], ',')) {
        if (uuid.empty()) continue;
        cards.add(static_cast<GpuIndex>(parse_integer(split(uuid, '-').at(1)).value()));
        if (name == "init" || environment.contains("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE")) continue;
        EXPECT_TRUE(given_whole.emplace(uuid).second) << pod << " shares " << uuid;
      }
    }
    return cards.to_string();
  }

  int play_burst(int burst, std::mt19937& random) {
    std::vector<JsonValue> specs = shapes();
    std::ranges::shuffle(specs, random);
    const auto create = [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        stage_->create(pod_of(fmt::format("p{}-{}", burst, i), specs[i]));
      }
    };
    // In two bursts, half run through a restart, and the rest are bound while the kubelet is away.
    const bool restarts = burst % 4 == 3;
    create(0, restarts ? 6 : specs.size());
    if (restarts) {
      await_running(6);
      kubelet_.reset();
      create(6, specs.size());
      stage_->await([](auto& pods) {
        return std::ranges::none_of(pods, [](auto& pod) { return pod.second.node.empty(); });
      });
      start_kubelet();
    }
    int exact = 0;
    std::set<std::string> given_whole;
    for (const auto& [name, pod] : await_running(specs.size())) {
      const std::string given = cards_given_to(name, given_whole);
      EXPECT_EQ(given, pod.gpus) << name;
      exact += given == pod.gpus && !given.empty() ? 1 : 0;
    }
    remove_all_pods();
    return exact;
  }

  void check_what_a_container_is_told() {
    stage_->create(pod_of("share", shapes()[9]));
    const sim::PodStatus pod = await_running(1).at("share");
    auto told = runtime_->given_to("share")["main"];
    EXPECT_EQ(
        told["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] + ' ' + told["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"],
        "20 0=8192M");
    EXPECT_EQ(told["WEFT_NICS"], pod.nics);
    remove_all_pods();
  }

  void check_a_failed_gpu() {
    stage_->create(pod_of("victim", shapes()[0]));
    const std::string card = await_running(1).at("victim").gpus;
    gpus_.raise(std::stoi(card), nvml::kXidEvent, 79);
    const auto pods =
        stage_->await([](auto& all) { return all.at("victim").reason == "GpuFailed"; });
    EXPECT_TRUE(mentions(pods.at("victim").why, "XID 79"));
    EXPECT_EQ(pods.at("victim").phase, "Running");
    start_agent("allocate");
    remove_all_pods();
    await_node([](const NodeSpec& node) { return node.allocatable.gpus == 13; });
    stage_->create(pod_of("all", {{"containers", JsonValue::array({whole("main", 13)})}}));
    EXPECT_FALSE(GpuSet::parse(await_running(1).at("all").gpus)->has(std::stoul(card)));
    remove_all_pods();
  }

  // The report is the same in both modes, and here it is read with the other plugin gone.
  void check_the_report() {
    stage_->create(pod_of("foreign", shapes()[1])
                       .merge(R"({"spec":{"nodeName":"n1","schedulerName":"other"}})"));
    await_running(1);
    start_agent("discover");
    const NodeSpec node = await_node([](const NodeSpec& each) {
      return each.topology->mode == AgentMode::discover && !each.holdings.empty();
    });
    std::set<std::string> given;
    EXPECT_EQ(node.holdings.begin()->second.cards.to_string(), cards_given_to("foreign", given));
  }

  std::optional<StandInRuntime> runtime_;
};

// One test, since a kubelet's state has one place on a machine.
TEST_F(ExactDevices, GivesEachPodExactlyItsGpus) {
  std::mt19937 random(1);
  int exact = 0;
  for (int burst = 0; burst < 10; ++burst) exact += play_burst(burst, random);
  EXPECT_EQ(exact, 110);
  check_what_a_container_is_told();
  sleep_for(4s);
  std::cout << "The agent, idle again, has "
            << static_cast<double>(agent_->resident_bytes()) / (1 << 20) << " MiB resident\n";
  check_a_failed_gpu();
  check_the_report();
}

}  // namespace
}  // namespace weft
