// `weft agent` on the real API server. NVML, sysfs, the kubelet and the MPS daemon stand in.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "agent/nvml_api.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/node.h"
#include "tests/e2e/cluster.h"
#include "tests/e2e/stand_in_kubelet.h"
#include "tests/support/checks.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {
namespace {

class Agent : public RealCluster, protected StandInGpus {
 protected:
  Agent() { create(Manifest::node("n1", 4)); }

  void TearDown() override {
    agent_.reset();
    if (HasFailure()) std::cerr << agent_log();
    RealCluster::TearDown();
  }

  void start_agent(const std::string& mode, const std::vector<std::string>& flags = {}) {
    Command command{{weft_program(), "agent", "--mode", mode, "--node-name=n1", "--kubeconfig",
                     plane().kubeconfig(), "--nvml-library", library(), "--sysfs", sysfs(),
                     "--kubelet-dir", kubelet_.directory()}};
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    agent_.emplace(command, scratch_ / "log");
  }

  void install_gpus(const std::vector<std::string>& states) const { StandInGpus::install(states); }
  std::string agent_log() const { return read_file(scratch_ / "log"); }

  NodeSpec await_node(const std::function<bool(const NodeSpec&)>& done = [](auto&) {
    return true;
  }) {
    NodeSpec node;
    const auto look = [&] {
      const JsonDocument object = get("/api/v1/nodes/n1");
      return (node = decode_node(object.root())).topology && done(node);
    };
    if (!sim::wait_until(look, 30s)) {
      throw std::runtime_error("the node did not reach the expected state");
    }
    return node;
  }

  void await_plugin(std::string_view resource) {
    ASSERT_TRUE(sim::wait_until([&] { return mentions(kubelet_.resources(), resource); }, 30s));
  }

  void run_pod(const std::string& name, const std::string& resource,
               const std::vector<std::string>& ids) {
    create(Manifest::pod(name, 0)
               .request(resource, "1")
               .merge(R"({"spec":{"nodeName":"n1","schedulerName":"other"}})"));
    kubelet_.hold(name, resource, ids);
  }

  // Each pod's cards, and its slices if it has any.
  std::multiset<std::string> await_holdings(std::size_t count) {
    std::multiset<std::string> found;
    for (const auto& [uid, held] :
         await_node([&](auto& node) { return node.holdings.size() == count; }).holdings) {
      found.insert(held.slices.empty() ? held.cards.to_string() : held.slices_text());
    }
    return found;
  }

  TempDirectory scratch_;
  StandInKubelet kubelet_;
  std::optional<Process> agent_;
};

TEST_F(Agent, ClaimsMpsOnlyWhileADaemonAnswers) {
  install_gpus({"paired", "paired"});
  start_agent("allocate", {"--mps-dir", scratch_ / ""});
  ASSERT_EQ(await_node().topology->mps, false);

  const int daemon = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  sockaddr_un address{AF_UNIX};
  (scratch_ / "control").copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(daemon, reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(listen(daemon, 16), 0);
  start_agent("allocate", {"--mps-dir", scratch_ / "", "--mps-shm=/run/shm"});
  await_node([](const NodeSpec& node) { return node.topology->mps == true; });
  const std::string share(kGpuPercent);
  run_pod("share", share, {});
  std::string given;
  EXPECT_TRUE(sim::wait_until(
      [&] {
        return mentions(kubelet_.resources(), share) &&
               mentions(given = kubelet_.allocate(share, {"GPU-0::p0"}),
                        "mount /dev/shm<-/run/shm");
      },
      30s))
      << given;
  close(daemon);
  given = kubelet_.allocate(share, {"GPU-0::p0"});
  EXPECT_FALSE(mentions(given, "CUDA_MPS_PIPE_DIRECTORY"));
}

TEST_F(Agent, SaysThatItNeedsPrivilegesForAmd) {
  put("class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\n");
  put("class/kfd/kfd/topology/nodes/1/properties/unreadable", "");
  start_agent("discover");
  ASSERT_TRUE(sim::wait_until([&] { return mentions(agent_log(), "cannot read the GPUs"); }, 30s));
  EXPECT_TRUE(mentions(agent_log(), "privileged: true"));
  EXPECT_TRUE(mentions(agent_log(), "nodes/1/properties: Is a directory"));
}

TEST_F(Agent, ListsOnlyTheNicsThatAreUpOnTheGpusFabric) {
  install_gpus({"paired", "paired", "paired", "paired"});
  add_nic("mlx5_an0", 0x90, 0, "Ethernet");
  add_nic("mlx5_down", 0x91, 1, "InfiniBand", "1: DOWN");
  add_nic("mlx5_twin", 0x92, 1, "InfiniBand");
  start_agent("discover");
  ASSERT_EQ(join(await_node().topology->nics, " "), "mlx5_0 mlx5_1 mlx5_twin");
  start_agent("discover", {"--exclude-nics=*twin, other"});
  await_node([](const NodeSpec& node) { return node.topology->nics.size() == 2; });
  for (const std::size_t each : {0U, 1U}) {
    add_nic(fmt::format("rdmap{}", each), static_cast<int>(0xa0 + each), each, "Unknown");
  }
  start_agent("discover");
  await_node(
      [](const NodeSpec& node) { return join(node.topology->nics, " ") == "rdmap0 rdmap1"; });
}

TEST_F(Agent, PublishesTheMigProfilesThatTheDriverNames) {
  install_gpus({"mig 1g.36gb+me 2g.72gb", "switched"});
  set(0, "profiles", "1g.36gb 8 1\n1g.36gb+me 1 1\n2g.72gb 4 2\n");
  start_agent("discover");
  const Topology topology = *await_node().topology;
  EXPECT_EQ(topology.gpus[0].mig.at(0).profile, "1g.36gb+me");
  ASSERT_EQ(topology.mig_profiles.size(), 3U);
  EXPECT_EQ(topology.mig_profiles[2], (MigProfile{"2g.72gb", {2, 2, {0, 2, 4, 6}}, 4}));
}

TEST_F(Agent, LeavesMigInstancesThatItCannotSeeToTheOtherPlugin) {
  install_gpus({"mig 3g.40gb", "mig"});
  set(0, "mig-error", "4");
  start_agent("discover");
  ASSERT_EQ(await_node().topology->healthy().size(), 2);
  EXPECT_TRUE(mentions(agent_log(), "permission is denied"));
  start_agent("allocate");
  const NodeSpec node =
      await_node([](auto& each) { return each.topology->mode == AgentMode::allocate; });
  EXPECT_TRUE(
      mentions(node.topology->gpus[0].fault, "(permission is denied); the agent needs privileges"));
}

TEST_F(Agent, IgnoresHarmlessXidsAndForgetsTheOthersWhenAsked) {
  install_gpus({"paired", "paired"});
  start_agent("discover");
  await_node();
  for (const int xid : {63, 92, 94, 121, 137}) raise(0, nvml::kXidEvent, xid);
  raise(1, nvml::kXidEvent, 79);
  const auto has_healthy = [](GpuSet gpus) {
    return [gpus](const NodeSpec& node) { return node.topology->healthy() == gpus; };
  };
  await_node(has_healthy({0}));
  patch("/api/v1/nodes/n1", R"({"metadata":{"annotations":{"weft.scheduler/clear-faults":""}}})");
  await_node(has_healthy({0, 1}));
  const JsonDocument node = get("/api/v1/nodes/n1");
  EXPECT_FALSE(node.root()["metadata"]["annotations"]["weft.scheduler/clear-faults"]);
}

TEST_F(Agent, LabelsACliqueOnlyWhileAllItsGpusAreInIt) {
  constexpr const char* kLabel = "nvidia.com/gpu.clique";
  install_gpus({"switched", "switched"});
  start_agent("discover");
  ASSERT_TRUE(await_node().labels.contains(kLabel));
  set(1, "clique", "8");
  start_agent("discover");
  await_node([&](const NodeSpec& node) { return !node.labels.contains(kLabel); });

  patch("/api/v1/nodes/n1", R"({"metadata":{"labels":{"nvidia.com/gpu.clique":"by-hand"}}})");
  start_agent("allocate");
  EXPECT_EQ(await_node([](auto& node) {
              return node.topology->mode == AgentMode::allocate;
            }).labels[kLabel],
            "by-hand");
}

TEST_F(Agent, ReportsWhatPodsHoldByGkesIds) {
  install_gpus({"paired", "paired", "mig 3g.40gb 3g.40gb"});
  set(0, "minor", "4");
  run_pod("whole", "nvidia.com/gpu", {"nvidia4"});
  run_pod("shared", "nvidia.com/gpu", {"nvidia1/vgpu3"});
  run_pod("cut", "nvidia.com/gpu", {"nvidia2/gi2"});
  start_agent("discover");
  EXPECT_EQ(await_holdings(3),
            (std::multiset<std::string>{"0", "nvidia.com/gpu=1", "nvidia.com/gpu=2"}));
}

TEST_F(Agent, ReportsWhatPodsHoldByAmdsIds) {
  install_amd();
  run_pod("first", "amd.com/gpu", {"0000:0c:00.0"});
  run_pod("second", "amd.com/gpu", {"amdgpu_xcp_0"});
  run_pod("whole", "amd.com/gpu", {"0000:22:00.0"});
  start_agent("discover");
  EXPECT_EQ(await_holdings(3), (std::multiset<std::string>{"1", "amd.com/gpu=0", "amd.com/gpu=0"}));
}

TEST_F(Agent, PassesOnTheFeaturesThatTheOperatorWouldTurnOn) {
  install_gpus({"paired", "paired"});
  put("module/gdrdrv/refcnt", "0");
  put("module/nvidia_fs/refcnt", "0");
  start_agent("allocate");
  await_plugin("nvidia.com/gpu");
  const std::string given = kubelet_.allocate("nvidia.com/gpu", {"GPU-0"});
  for (const std::string feature : {"GDRCOPY", "GDS", "MOFED"}) {
    EXPECT_TRUE(mentions(given, "NVIDIA_" + feature + "=enabled"));
  }
}

TEST_F(Agent, OffersNoComputeInstanceThatSharesItsMemory) {
  install_gpus({"mig 1c.3g.40gb 1c.3g.40gb 4g.40gb"});
  start_agent("allocate");
  await_plugin("4g.40gb");
  EXPECT_EQ(kubelet_.resources(), "nvidia.com/mig-4g.40gb");
}

TEST_F(Agent, ExitsOnceTheDriverHasBeenGoneForAWhile) {
  install_gpus({"paired", "paired"});
  start_agent("discover");
  await_node();
  remove_the_driver();
  EXPECT_EQ(agent_->wait(90s), 2);
  EXPECT_TRUE(mentions(agent_log(), "so that a new container gets the node's current driver"));
  EXPECT_EQ(await_node().topology->healthy(), GpuSet());
}

TEST_F(Agent, WithdrawsItsIdlePodsWhenItStops) {
  install_gpus({"paired", "paired"});
  set(0, "busy", "0");
  run_pod("notebook", "nvidia.com/gpu", {"GPU-0"});
  const std::string address = fmt::format("127.0.0.1:{}", sim::free_port());
  start_agent("discover", {"--idle-after=1s", "--metrics-listen", address});
  const auto is_idle = [](const NodeSpec& node) {
    return node.utilization && node.utilization->pods.begin()->second.is_idle();
  };
  await_node(is_idle);
  write_file(scratch_ / "scrape", kube::Client({.server = {.url = "http://" + address}})
                                      .send(kube::Call::get("/metrics"))
                                      .body);
  EXPECT_TRUE(mentions(
      read_file(scratch_ / "scrape"),
      R"(weft_pod_gpu_utilization_ratio{node="n1",namespace="default",pod="notebook",queue=""} 0)"));
  EXPECT_EQ(
      run_command({{"sh", "-c", R"(promtool check metrics <"$0")", scratch_ / "scrape"}}, 1min)
          .status,
      0);
  agent_->signal(SIGTERM);
  EXPECT_EQ(agent_->wait(30s), 0);
  EXPECT_FALSE(is_idle(await_node()));
}

}  // namespace
}  // namespace weft
