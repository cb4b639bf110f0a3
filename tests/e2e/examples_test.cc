// Applies each manifest of deploy/. The built-in controllers are real. For a custom kind the test
// installs a bare definition and creates the pods, labelled as the kind's operator labels them.
#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"
#include "topology/levels.h"

namespace weft {
namespace {

class Examples : public RealCluster {
 protected:
  void SetUp() override {
    for (int i = 1; i <= 5; ++i) {
      create(Manifest::node(fmt::format("n{}", i), 8).label(kRackLabel, fmt::format("r{}", i / 2)));
    }
  }
  void TearDown() override {
    plane().kill("kube-controller-manager");
    for (const std::string& file : applied_) {
      kubectl({"delete", "--wait=false", "--ignore-not-found", "-f", file});
    }
    RealCluster::TearDown();
  }

  static std::string kubectl(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"kubectl", "--kubeconfig", plane().kubeconfig(),
                                         "--cache-dir", plane().directory() / "cache"});
    const CommandResult result = run_command({arguments}, 2min);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }
  JsonValue apply(const std::string& example) {
    return JsonValue::parse(kubectl(
        {"apply", "-o", "json", "-f",
         applied_.emplace_back(source_directory() / "deploy/examples" / (example + ".yaml"))}));
  }

  void create_from(const JsonValue& pod_template, const std::string& name,
                   const std::string& prefix, const Labels& labels) {
    Manifest pod = Manifest::pod(name, 0).merge(to_text(pod_template));
    for (const auto& [key, value] : labels) pod.label(prefix + '/' + key, value);
    create(pod);
  }

 private:
  std::vector<std::string> applied_;
};

TEST_F(Examples, OfBuiltInKinds) {
  start();
  plane().start_controller_manager();
  apply("indexed-job");
  EXPECT_EQ(nodes_of("train-", 2), "n2 n3");
  apply("inference-deployment");
  const std::string replicas = nodes_of("serve-", 2);
  EXPECT_TRUE(mentions(replicas, "n1") && mentions(replicas, "n4")) << replicas;
  apply("pods");
  EXPECT_EQ(nodes_of("pair-", 2), "n5 n5");
  apply("statefulset");
  nodes_of("shards-", 2);
}

TEST_F(Examples, APodGroupWhoseKindIsInstalledLater) {
  start();
  create(Manifest::pod("early", 1).annotate("scheduling.k8s.io/group-name", "pair"));
  EXPECT_TRUE(mentions(waits("early", "GangIncomplete"), "does not serve"));
  install("scheduling.volcano.sh", "v1beta1", "PodGroup");
  apply("podgroup");
  nodes_of("", 3);
}

TEST_F(Examples, JobSet) {
  start();
  install("jobset.x-k8s.io", "v1alpha2", "JobSet");
  const JsonValue pod =
      apply("jobset")["spec"]["replicatedJobs"][0]["template"]["spec"]["template"];
  for (const std::string index : {"1-1", "1-0", "0-1", "0-0"}) {
    create_from(pod, "train-" + index, "jobset.sigs.k8s.io",
                {{"jobset-name", "train"},
                 {"replicatedjob-name", "workers"},
                 {"job-index", index.substr(0, 1)}});
    if (index != "0-0") waits("train-" + index, "GangIncomplete");
  }
  EXPECT_EQ(nodes_of("train-", 4), "n2 n2 n3 n3");
}

TEST_F(Examples, LeaderWorkerSet) {
  start();
  install("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet");
  const JsonValue pod = apply("leaderworkerset")["spec"]["leaderWorkerTemplate"]["workerTemplate"];
  for (const std::string index : {"0-0", "1-0", "0-1", "1-1"}) {
    create_from(pod, "serve-" + index, "leaderworkerset.sigs.k8s.io",
                {{"name", "serve"},
                 {"size", "2"},
                 {"group-index", index.substr(0, 1)},
                 {"worker-index", index.substr(2)}});
  }
  EXPECT_EQ(nodes_of("serve-", 4), "n2 n3 n4 n5");
}

TEST_F(Examples, PyTorchJobAndMpiJob) {
  start();
  const auto create_role = [&](const JsonValue& role, const std::string& name,
                               const std::string& type, const std::string& by) {
    for (int i = 0; i < role["replicas"].get<int>(); ++i) {
      create_from(role["template"], fmt::format("{}-{}-{}", name, type, i), "training.kubeflow.org",
                  {{"job-name", "train"},
                   {"operator-name", by},
                   {"replica-type", type},
                   {"replica-index", std::to_string(i)}});
    }
  };
  install("kubeflow.org", "v2beta1", "MPIJob");
  const JsonValue mpi = apply("mpijob")["spec"]["mpiReplicaSpecs"];
  create_role(mpi["Worker"], "mpi", "worker", "mpi-operator");
  EXPECT_EQ(nodes_of("mpi-", 2), "n2 n3");
  create_role(mpi["Launcher"], "mpi", "launcher", "mpi-operator");
  nodes_of("mpi-", 3);

  install("kubeflow.org", "v1", "PyTorchJob");
  const JsonValue torch = apply("pytorchjob")["spec"]["pytorchReplicaSpecs"];
  create_role(torch["Worker"], "torch", "worker", "pytorchjob-controller");
  EXPECT_TRUE(mentions(waits("torch-worker-1", "GangIncomplete"), "needs 3 members"));
  create_role(torch["Master"], "torch", "master", "pytorchjob-controller");
  EXPECT_EQ(nodes_of("torch-", 3), "n1 n4 n5");
}

TEST_F(Examples, RayCluster) {
  start();
  install("ray.io", "v1", "RayCluster");
  const JsonValue ray = apply("raycluster")["spec"];
  const auto create_worker = [&](const std::string& name) {
    create_from(ray["workerGroupSpecs"][0]["template"], name, "ray.io",
                {{"cluster", "ray"}, {"group", "gpu"}});
  };
  create_from(ray["headGroupSpec"]["template"], "ray-head", "ray.io",
              {{"cluster", "ray"}, {"group", "headgroup"}});
  create_worker("ray-a");
  waits("ray-a", "GangIncomplete");
  create_worker("ray-b");
  nodes_of("ray-", 3);
  create_worker("ray-c");
  EXPECT_EQ(nodes_of("ray-", 4), "n1 n1 n1 n1");
}

TEST_F(Examples, DisaggregatedInference) {
  start();
  plane().start_controller_manager();
  install("scheduling.run.ai", "v2alpha2", "PodGroup");
  apply("disaggregated-inference");
  nodes_of("llm-router", 1);
  const auto rack_of = [](std::string_view node) { return (node.back() - '0') / 2; };
  for (const auto& [role, count] : {std::pair("llm-prefill", 2), {"llm-decode", 4}}) {
    const std::string nodes = nodes_of(role, count);
    for (const std::string_view node : split(nodes, ' ')) {
      EXPECT_EQ(rack_of(node), rack_of(nodes)) << nodes;
    }
  }
}

TEST_F(Examples, TheRoleIsEnough) {
  kubectl({"apply", "-f", source_directory() / "deploy/rbac.yaml"});
  const std::string kubeconfig = plane().directory() / "as-weft";
  write_file(kubeconfig, replaced(read_file(plane().kubeconfig()), "{token:",
                                  "{as: 'system:serviceaccount:weft-system:weft', token:"));
  plane().start_weft(weft_program(), kubeconfig, {"--namespace=weft-system"});
  plane().start_scheduler({});
  plane().start_controller_manager();
  create(Manifest::pod("giant", 9));
  apply("indexed-job");
  nodes_of("train-", 2);
  waits("giant", "NeverFits");
  create_for_this_test(Manifest(
      R"({"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"slow","namespace":"default"},"spec":{"template":{
      "metadata":{"annotations":{"weft.scheduler/max-runtime":"1s"}},
      "spec":{"schedulerName":"weft","restartPolicy":"Never","containers":[{"name":"main","image":"simulated"}]}}}})"));
  event_on("slow", "RuntimeExceeded");
  EXPECT_FALSE(mentions(plane().log("weft"), "HTTP 403"));
}

}  // namespace
}  // namespace weft
