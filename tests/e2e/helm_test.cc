// The chart and the manifests made from it, installed on a real control plane. No image is run:
// LocalPod starts each container's program as its pod describes it.
#include <fmt/core.h>

#include <set>

#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "tests/e2e/installed.h"
#include "tests/support/checks.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

TEST_F(Installed, BindsAGangPreemptsAndExplains) {
  use_the_documented_names();
  // The documented way from a weft that was run by hand.
  kubectl({"apply", "-f", in_source("deploy/rbac.yaml")});
  kubectl({"delete", "-f", in_source("deploy/rbac.yaml"), "-l", "app.kubernetes.io/name=weft"});
  install();
  add_nodes(2);
  LocalPod pod = replica("weft-a");
  pod.start("weft");
  pod.start("kube-scheduler");

  create(pod_with("try-0", 8, {{"priorityClassName", "weft-experiment"}}).in_gang("try", 2));
  waits("try-0", "GangIncomplete");
  create(pod_with("try-1", 8, {{"priorityClassName", "weft-experiment"}}).in_gang("try", 2));
  EXPECT_EQ(nodes_of("try-", 2), "n1 n2");

  create(pod_with("train", 8, {{"priorityClassName", "weft-training"}}));
  EXPECT_TRUE(mentions(event_on("try-0", "Preempted"), "default/train"));
  placed("train");
  create(pod_with("serve-0", 8, {{"priorityClassName", "weft-inference"}}));
  placed("serve-0");
  create(pod_with("serve-1", 8, {{"priorityClassName", "weft-inference"}}));
  EXPECT_TRUE(mentions(event_on("train", "Preempted"), "default/serve-1"));
  placed("serve-1");

  create(Manifest::pod("late", 8).key("queue", "vision"));
  waits("late", "Invalid");
  const Tree before = tree(workload("deployments"))["spec"];
  upgrade({"--set=settings.queues[0].name=vision"});
  EXPECT_EQ(tree(workload("deployments"))["spec"], before);
  waits("late", "NoRoom");
  EXPECT_EQ(reason_told_to_a_tenant("late"), "NoRoom");
  EXPECT_EQ(ask_as_a_tenant({"explain", "weft-a", "-n", ns_}).status, 2);

  EXPECT_FALSE(mentions(pod.log("weft"), "forbidden"));
  EXPECT_TRUE(pod.is_live("kube-scheduler"));
  EXPECT_EQ(pod.stop("weft"), 0);
  // The kubelet then stops it, so that the other replica's kube-scheduler gets the Lease.
  EXPECT_FALSE(pod.is_live("kube-scheduler"));
  uninstall();
  EXPECT_EQ(status("serve-0").phase, "Running");
  const std::string left = kubectl({"get", "configmaps,leases", "-n", ns_, "-o", "name"});
  for (const std::string kept : {"/weft-usage-recent\n", "/weft\n", "/weft-kube-scheduler\n"}) {
    EXPECT_TRUE(mentions(left, kept));
  }
}

TEST_F(Installed, AFollowerForwardsAndTakesOver) {
  install({"--set=schedulerName=gpus"});
  add_nodes(3);
  // As a pod's address, this one is not among the certificate's names.
  LocalPod leader = replica("weft-a", "127.0.0.2");
  leader.start("weft");
  LocalPod follower = replica("weft-b");
  follower.start("weft");
  follower.start("kube-scheduler");
  const auto leading_pod = [&] {
    return tree(kube::object_path(ns_, "configmaps", "gpus-endpoint"))["data"].dump();
  };

  const JsonValue for_gpus = {{"schedulerName", "gpus"}};
  for (const std::string name : {"g-0", "g-1"}) create(pod_with(name, 8, for_gpus).in_gang("g", 2));
  EXPECT_EQ(nodes_of("g-", 2), "n1 n2");
  EXPECT_TRUE(mentions(leading_pod(), "weft-a"));
  create(pod_with("giant", 9, for_gpus));
  event_on("giant", "NeverFits");
  const Words where = {"--weft-namespace", ns_, "--scheduler-name=gpus"};
  EXPECT_EQ(reason_told_to_a_tenant("giant", where), "NeverFits");

  EXPECT_EQ(leader.stop("weft"), 0);
  create(pod_with("after", 8, for_gpus));
  EXPECT_EQ(placed("after"), "n3:0,1,2,3,4,5,6,7");
  EXPECT_TRUE(mentions(leading_pod(), "weft-b"));
  EXPECT_EQ(reason_told_to_a_tenant("giant", where), "NeverFits");
}

// Here weft has its own roles alone, without kube-scheduler's.
TEST_F(Installed, ServesTheClustersOwnKubeScheduler) {
  const std::string notes = install({"--set=kubeScheduler.enabled=false",
                                     "--set=extender.certificateDirectory=" + scratch_ / "tls"});
  EXPECT_EQ(pod_of(tree(workload("deployments")))["containers"].size(), 1);
  EXPECT_EQ(tree(kube::object_path(ns_, "services", name_))["spec"]["ports"][0]["targetPort"],
            "extender");
  add_nodes(1);
  LocalPod pod = replica("weft-a", "127.0.0.2");
  pod.start("weft");

  const std::string url = "https://weft-gpus.platform.svc:8888";
  EXPECT_TRUE(mentions(notes, url));
  const std::string snippet =
      tree(kube::object_path(ns_, "configmaps", name_ + "-kube-scheduler"))["data"]["snippet.yaml"];
  write_keys(plane(), secret("client"), scratch_ / "tls");
  write_file(scratch_ / "config.yaml",
             fmt::format("apiVersion: kubescheduler.config.k8s.io/v1\n"
                         "kind: KubeSchedulerConfiguration\n"
                         "clientConnection: {{kubeconfig: {}}}\n"
                         "leaderElection: {{leaderElect: false}}\n{}",
                         plane().kubeconfig(),
                         replaced(snippet, url, "https://" + pod.address("extender"))));
  const Process scheduler(
      {{"kube-scheduler", "--secure-port=0", "--config", scratch_ / "config.yaml"}},
      scratch_ / "log");

  create(pod_with("web", 0, {{"schedulerName", "default-scheduler"}}));
  EXPECT_EQ(placed("web"), "n1:");
  create(Manifest::pod("low", 8));
  placed("low");
  create(pod_with("high", 2, {{"priorityClassName", "weft-training"}}));
  EXPECT_EQ(placed("high"), "n1:0,1");
  create(Manifest::pod("late", 8));
  waits("late", "NoRoom");
  EXPECT_EQ(reason_told_to_a_tenant("late", {"--weft-namespace", ns_}), "NoRoom");
  EXPECT_FALSE(mentions(pod.log("weft"), "forbidden"));

  const auto admits = [&](const kube::User& user) {
    return kube::Client({{.url = "https://" + pod.address("extender"), .insecure = true}, user})
               .send(kube::Call::post("/filter", "{}"))
               .status != 0;
  };
  EXPECT_TRUE(admits({.certificate = {.file = scratch_ / "tls/tls.crt"},
                      .key = {.file = scratch_ / "tls/tls.key"}}));
  EXPECT_FALSE(admits({}));
}

TEST_F(Installed, FromThePlainManifests) {
  use_the_documented_names();
  struct Removal {
    ~Removal() {
      EXPECT_NO_THROW(kubectl({"delete", "-f", in_source("deploy/weft.yaml"), "--wait=false", "-l",
                               "app.kubernetes.io/name=weft"}));
    }
  } const removal;
  write_file(scratch_ / "secrets.yaml", output_of({{in_source("scripts/make-secrets")}}));
  kubectl({"apply", "-f", in_source("deploy/weft.yaml"), "-f", scratch_ / "secrets.yaml"});
  add_nodes(1);
  LocalPod leader = replica("weft-a", "127.0.0.2");
  leader.start("weft");
  LocalPod follower = replica("weft-b");
  follower.start("weft");
  follower.start("kube-scheduler");
  create(Manifest::pod("train", 2));
  EXPECT_EQ(placed("train"), "n1:0,1");
}

TEST_F(Installed, KeepsItsCertificatesAndRemovesAllThatItMade) {
  install({"--set=networkPolicy.enabled=true,dashboards.enabled=true,agent.mode=allocate"});
  const auto keys_of = [&](const std::string& holder) { return tree(secret(holder))["data"]; };
  const Tree server = keys_of("server");
  const Tree client = keys_of("client");
  const Tree pods = tree(workload("deployments"))["spec"];
  upgrade({"--set=settings.evictions=false"});
  EXPECT_EQ(keys_of("server"), server);

  upgrade({"--set=tls.extraDnsNames={weft.example.com}"});
  EXPECT_EQ(keys_of("client"), client);
  EXPECT_EQ(tree(workload("deployments"))["spec"], pods);
  write_keys(plane(), secret("server"), scratch_ / "server");
  write_keys(plane(), secret("client"), scratch_ / "client");
  EXPECT_TRUE(
      mentions(output_of({{"openssl", "verify", "-CAfile", scratch_ / "client/ca.crt",
                           "-verify_hostname", "weft.example.com", scratch_ / "server/tls.crt"}}),
               "OK"));

  // kube-scheduler would go on trusting the old CA.
  remove(secret("ca"));
  upgrade({});
  EXPECT_NE(keys_of("client")["ca.crt"], client["ca.crt"]);
  EXPECT_EQ(keys_of("client")["ca.crt"], keys_of("server")["ca.crt"]);
  EXPECT_NE(tree(workload("deployments"))["spec"], pods);

  write_file(scratch_ / "all.yaml", output_of(helm_command({"get", "manifest", release_})));
  const Words list = {"get", "-f", scratch_ / "all.yaml", "--ignore-not-found", "-o", "name"};
  EXPECT_TRUE(mentions(kubectl(list), "networkpolicy"));
  uninstall();
  EXPECT_EQ(kubectl(list), "");
}

TEST_F(Installed, GrantsNoMoreThanIsNeeded) {
  install(
      {"--set-json",
       R"(grpc.portForwardSubjects=[{"kind":"ServiceAccount","name":"ml","namespace":"platform"}])"});
  const std::string agent = name_ + "-agent";
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {agent, "list /pods", true},
      {agent, "watch /nodes", true},
      {agent, "create /pods/binding default", false},
      {agent, "patch /configmaps platform weft-gpus-settings", false},
      {name_, "get /configmaps kube-system extension-apiserver-authentication", true},
      {name_, "list scheduling.k8s.io/priorityclasses", true},
      {name_, "update coordination.k8s.io/leases platform another", false},
      {name_, "list /configmaps default", false},
      {name_, "get /secrets platform weft-gpus-tls-ca", false},
      {name_, "create /pods platform", false},
      {"ml", "create /pods/portforward platform", true},
      {"ml", "create /pods/exec platform", false},
      {"anyone", "get /configmaps platform weft-endpoint", true},
      {"anyone", "get /configmaps platform weft-usage-recent", false},
      {"anyone", "create /pods/portforward platform", false}};
  for (const auto& [account, request, expected] : cases) {
    EXPECT_EQ(may(account, request), expected) << account << ": " << request;
  }
}

TEST_F(Installed, ItsPodsAreAdmittedAndGoWhereTheyShould) {
  install({"--set=agent.mode=allocate"});
  const auto passes_as_restricted = [&](const std::string& path) {
    Tree pod = tree(path)["spec"]["template"];
    pod["metadata"]["name"] = "trial";
    return plane()
        .client()
        .send(kube::Call::post("/api/v1/namespaces/default/pods?dryRun=All", pod.dump()))
        .ok();
  };
  create_for_this_test(Manifest(
      R"({"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"nvidia"},"handler":"nvidia"})"));
  const std::string enforce =
      R"({{"metadata":{{"labels":{{"pod-security.kubernetes.io/enforce":{}}}}}}})";
  patch("/api/v1/namespaces/default", fmt::format(fmt::runtime(enforce), R"("restricted")"));
  EXPECT_TRUE(sim::wait_until(
      [&] { return !passes_as_restricted(workload("daemonsets", "-agent")); }, 10s));
  EXPECT_TRUE(passes_as_restricted(workload("deployments")));
  patch("/api/v1/namespaces/default", fmt::format(fmt::runtime(enforce), "null"));

  const auto gpu_node = [](const std::string& name) {
    return linux_node(name, 8)
        .label("nvidia.com/gpu.present", "true")
        .merge(R"({"spec":{"taints":[{"key":"nvidia.com/gpu","effect":"NoSchedule"}]}})");
  };
  create(gpu_node("ours"));
  create(gpu_node("operators").label("nvidia.com/gpu.deploy.device-plugin", "true"));
  create(gpu_node("windows").label("kubernetes.io/os", "windows"));
  create(linux_node("big", 0));
  create(linux_node("small", 0).offer("cpu", 1));
  const Words as_admin = {"--kubeconfig=" + plane().kubeconfig(), "--secure-port=0",
                          "--leader-elect=false"};
  const Process controllers({Words{"kube-controller-manager",
                                   "--controllers=deployment,replicaset,daemonset,resourcequota"} +
                             as_admin},
                            scratch_ / "log");
  const Process scheduler({Words{"kube-scheduler"} + as_admin}, scratch_ / "log");

  const std::multiset<std::string> expected = {"weft-gpus-agent- on operators",
                                               "weft-gpus-agent-allocate- on ours", "weft on big",
                                               "weft on small"};
  std::multiset<std::string> found;
  sim::wait_until(
      [&] {
        found.clear();
        const JsonDocument pods = get("/api/v1/namespaces/platform/pods");
        for (const Json pod : pods.root()["items"].items()) {
          const bool is_agent = pod["metadata"]["labels"]["weft.scheduler/agent-mode"].is_text();
          found.insert((is_agent ? pod["metadata"]["generateName"].string() : "weft") + " on " +
                       pod["spec"]["nodeName"].string());
        }
        return found == expected;
      },
      45s);
  EXPECT_EQ(found, expected);
}

TEST_F(Installed, TheAgentPublishesInBothModes) {
  install({"--set=agent.mode=allocate"});
  const StandInGpus gpus;
  gpus.install({"paired", "paired"});
  // As NVIDIA's runtime puts the library where the loader looks.
  fs::create_symlink(StandInGpus::library(), scratch_ / "libnvidia-ml.so.1");
  for (const auto& [mode, suffix] :
       {std::pair{"discover", "-agent"}, std::pair{"allocate", "-agent-allocate"}}) {
    create(Manifest::node(mode, 2));
    LocalPod pod(plane(), get(workload("daemonsets", suffix)),
                 {.name = "agent",
                  .node = mode,
                  .host_paths = {{"/sys", gpus.sysfs()},
                                 {"/dev", scratch_ / ""},
                                 {"/run/nvidia", scratch_ / ""},
                                 {"/var/run/cdi", scratch_ / ""},
                                 {"/var/lib/kubelet/pod-resources", scratch_ / ""},
                                 {"/var/lib/kubelet/device-plugins", scratch_ / ""}}});
    pod.start("agent", {{"LD_LIBRARY_PATH", scratch_ / ""}});
    const std::string node = std::string("/api/v1/nodes/") + mode;
    Tree published;
    await([&](const auto&) {
      return (published = tree(node)["metadata"]["annotations"][keys::kTopology]).is_string();
    });
    Tree topology = Tree::parse(published.get<std::string>());
    EXPECT_EQ(topology["mode"], mode);
    EXPECT_EQ(topology["gpus"][1]["uuid"], "GPU-1");
    EXPECT_EQ(topology["nics"][0]["name"], "mlx5_0");
  }
}

}  // namespace
}  // namespace weft
