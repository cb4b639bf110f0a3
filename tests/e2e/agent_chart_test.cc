// Which nodes get which of the chart's agents, by the real DaemonSet controller.

#include <fmt/core.h>

#include "base/text.h"
#include "tests/e2e/installed.h"

namespace weft {
namespace {

struct OperatorNode {
  std::string name;
  // The values of the GPU Operator's labels. An empty one is absent.
  std::string client;
  std::string feature_discovery;
  std::string plugin;
  // The DaemonSets that must run there, by what follows "-agent" in their names.
  std::optional<std::string> by_default;
  std::optional<std::string> if_allocating;
};

std::vector<OperatorNode> operator_nodes() {
  const std::string upgrade = "paused-for-driver-upgrade";
  const std::string mig = "paused-for-mig-change";
  return {{"plain", "", "", "", "", "-allocate"},
          {"old", "", "true", "true", "", ""},
          {"old-moved", "", "true", "false", "", "-allocate"},
          {"old-upgrading", "", upgrade, upgrade},
          {"old-moved-upgrading", "", upgrade, "false"},
          {"old-recutting", "", mig, mig},
          {"new", "true", "true", "true", "-operator", "-operator"},
          {"new-moved", "true", "true", "false", "-operator", "-allocate-operator"},
          {"new-upgrading", upgrade, upgrade, upgrade},
          {"new-moved-recutting", mig, mig, "false"}};
}

class AgentChart : public Installed {
 protected:
  void expect_agents(std::optional<std::string> OperatorNode::* column) {
    std::set<std::string> expected;
    for (const OperatorNode& each : operator_nodes()) {
      Manifest node = linux_node(each.name, 8).label("nvidia.com/gpu.present", "true");
      for (const auto& [key, value] : {std::pair("client", each.client),
                                       {"gpu-feature-discovery", each.feature_discovery},
                                       {"device-plugin", each.plugin}}) {
        if (!value.empty()) node.label(std::string("nvidia.com/gpu.deploy.") + key, value);
      }
      create(node);
      if (const auto& agent = each.*column) {
        expected.insert(fmt::format("{}: {}-agent{}-", each.name, name_, *agent));
      }
    }
    const Process controllers(
        {{"kube-controller-manager", "--controllers=daemonset,resourcequota", "--secure-port=0",
          "--leader-elect=false", "--kubeconfig=" + plane().kubeconfig()}},
        scratch_ / "log");
    sim::wait_until([&] { return list_agents().size() >= expected.size() && have_all_been_made(); },
                    30s);
    EXPECT_EQ(list_agents(), expected);
  }

  bool have_all_been_made() {
    const JsonDocument sets = get("/apis/apps/v1/namespaces/platform/daemonsets");
    return std::ranges::all_of(sets.root()["items"].items(), [](Json each) {
      const Json status = each["status"];
      return status["observedGeneration"] && status["desiredNumberScheduled"].integer() ==
                                                 status["currentNumberScheduled"].integer();
    });
  }

  std::set<std::string> list_agents() {
    std::set<std::string> agents;
    Tree pods = tree("/api/v1/namespaces/platform/pods");
    for (Tree& pod : pods["items"]) {
      Tree& terms =
          pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
      agents.insert(fmt::format(
          "{}: {}", terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].get<std::string>(),
          pod["metadata"]["generateName"].get<std::string>()));
    }
    return agents;
  }

  void add_runtime_class() {
    create_for_this_test(Manifest(
        R"({"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"nvidia"},"handler":"nvidia"})"));
  }
};

TEST_F(AgentChart, ByDefaultLeavesTheNodesThatTheOperatorHasPaused) {
  add_runtime_class();
  install();
  expect_agents(&OperatorNode::by_default);
  EXPECT_EQ(
      tree(workload("daemonsets", "-agent-operator"))["spec"]["template"]["spec"]["nodeSelector"]
                                                     ["nvidia.com/gpu.deploy.client"],
      "true");
}

TEST_F(AgentChart, AllocatesOnlyWhereTheOperatorsPluginIsOffForGood) {
  add_runtime_class();
  install({"--set=agent.mode=allocate"});
  expect_agents(&OperatorNode::if_allocating);
}

TEST_F(AgentChart, NeedsNoRuntimeClassUnderNri) {
  install({"--set=agent.nri=true"});
  expect_agents(&OperatorNode::by_default);
  EXPECT_EQ(tree(workload("daemonsets", "-agent"))["spec"]["template"]["metadata"]["annotations"]
                                                  ["nvidia.cdi.k8s.io/container.agent"],
            "management.nvidia.com/gpu=all");
}

}  // namespace
}  // namespace weft
