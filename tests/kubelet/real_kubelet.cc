#include "tests/kubelet/real_kubelet.h"

#include "base/log.h"
#include "codec/k8s/node.h"

namespace weft {
namespace {

constexpr std::string_view kKubeletConfig = R"(apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
enableServer: false
enforceNodeAllocatable: []
evictionHard: {}
resolvConf: ""
readOnlyPort: 0
healthzPort: 0
nodeStatusUpdateFrequency: 1s
imageGCHighThresholdPercent: 100
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/runtime.sock
volumePluginDir: /var/lib/volume-plugins
)";

}  // namespace

void RealKubelet::SetUp() {
  ASSERT_NE(std::getenv("WEFT_IN_NAMESPACES"), nullptr) << "run this through scripts/in-namespaces";
  log::set_threshold(log::Level::error);
  plane_.emplace();
  stage_.emplace(plane_->client());
  write_file(plane_->directory() / "kubelet.yaml", kKubeletConfig);
  plane_->start_weft(weft_program(), plane_->kubeconfig());
  plane_->start_scheduler({});
}

void RealKubelet::TearDown() {
  for (const std::string name : {"agent", "kubelet"}) {
    if (!HasFailure() || !plane_) continue;
    const std::string log = plane_->log(name);
    std::cerr << log.substr(log.size() - std::min<std::size_t>(log.size(), 6000));
  }
}

void RealKubelet::start_kubelet() {
  kubelet_.emplace(Command{{"kubelet", "--config=" + plane_->directory() / "kubelet.yaml",
                            "--kubeconfig=" + plane_->kubeconfig(), "--hostname-override=n1",
                            "--node-ip=10.9.0.1"}},
                   plane_->directory() / "kubelet.log");
}

void RealKubelet::start_agent(const std::string& mode, const std::vector<std::string>& flags) {
  Command command{{weft_program(), "agent", "--mode", mode, "--node-name=n1", "--kubeconfig",
                   plane_->kubeconfig(), "--nvml-library", StandInGpus::library(), "--sysfs",
                   gpus_.sysfs()}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  agent_.emplace(command, plane_->directory() / "agent.log");
}

NodeSpec RealKubelet::await_node(const std::function<bool(const NodeSpec&)>& done) {
  NodeSpec node;
  const auto look = [&] {
    const kube::Reply reply = plane_->client().send(kube::Call::get("/api/v1/nodes/n1"));
    const JsonDocument object(reply.body);
    return reply.ok() && done(node = decode_node(object.root()));
  };
  if (!sim::wait_until(look, 90s)) {
    throw std::runtime_error("the node did not reach the expected state");
  }
  return node;
}

sim::PodStatuses RealKubelet::await_running(std::size_t count) {
  return stage_->await([&](const sim::PodStatuses& pods) {
    return pods.size() == count &&
           std::ranges::all_of(pods, [](auto& pod) { return pod.second.phase == "Running"; });
  });
}

void RealKubelet::remove_all_pods() {
  stage_->must({"DELETE", "/api/v1/namespaces/default/pods"});
  await_running(0);
}

}  // namespace weft
