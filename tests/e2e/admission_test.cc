// The chart's admission policies, on the real API server.
#include <fmt/core.h>

#include "codec/k8s/keys.h"
#include "codec/k8s/writes.h"
#include "codec/workloads/conventions.h"
#include "tests/e2e/installed.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Every annotation that a Binding can write.
Words list_binding_annotations() {
  const Tree binding = Tree::parse(encode_binding({}, {.overwrite = true}, ""));
  Words names;
  for (const auto& each : binding["metadata"]["annotations"].items()) names.push_back(each.key());
  return names;
}

std::string annotating(const std::string& key, const JsonValue& value) {
  return to_text({{"metadata", {{"annotations", {{key, value}}}}}});
}

class Policies : public Installed {
 protected:
  // "allowed", "denied" by a policy, or else the error.
  static std::string verdict_of(const kube::Reply& reply) {
    if (reply.ok()) return "allowed";
    const bool is_denied = reply.status == 403 && mentions(reply.body, "denied request") &&
                           mentions(reply.body, "weft");
    return is_denied ? "denied" : reply.body;
  }

  // A dry run as the administrator, or as a ServiceAccount of the release's namespace.
  std::string attempt(kube::Call call, const std::string& account = "") const {
    kube::Config config = plane().client().config();
    if (!account.empty()) {
      config.user.impersonation_headers = {
          fmt::format("Impersonate-User: system:serviceaccount:{}:{}", ns_, account)};
    }
    call.path += "?dryRun=All";
    return verdict_of(kube::Client(config).send(call));
  }

  void grant(const std::string& account, const std::string& cluster_role) {
    create_for_this_test(Manifest(fmt::format(
        R"({{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRoleBinding",
          "metadata":{{"name":"{0}"}},"roleRef":{{"kind":"ClusterRole","name":"{1}"}},
          "subjects":[{{"kind":"ServiceAccount","name":"{0}","namespace":"{2}"}}]}})",
        account, cluster_role, ns_)));
    await([&](const auto&) { return may(account, "create /pods/binding default"); });
  }

  // "SCHEDULER GATE..." after admission, or else the verdict.
  static std::string admitted_as(const Manifest& pod) {
    const kube::Reply reply = try_to_create(pod);
    return reply.ok() ? describe(Tree::parse(reply.body)) : verdict_of(reply);
  }
  static std::string describe(Tree pod) {
    std::string text = pod["spec"]["schedulerName"];
    for (const Tree& gate : pod["spec"]["schedulingGates"]) text += ' ' + gate.value("name", "");
    return text;
  }

  // A pod that names no scheduler.
  static Manifest plain(int gpus, std::string_view spec = "{}", const std::string& name = "trial") {
    return pod_with(name, gpus, {{"schedulerName", nullptr}})
        .merge(fmt::format(R"({{"spec":{}}})", spec));
  }
};

TEST_F(Policies, OnlyWeftWritesTheAnnotationsOfABinding) {
  install(
      {"--set=serviceAccount.name=placer,admissionPolicies.otherSchedulerNames={second},"
       "admissionPolicies.protectAnnotations.exemptUsers={system:serviceaccount:platform:sync}"});
  await([](const auto&) { return protects_annotations(); });
  add_nodes(1);
  LocalPod pod = replica("weft-a");
  pod.start("weft");
  pod.start("kube-scheduler");

  // As a backup restores it, with the annotations of an earlier Binding.
  Manifest restored = Manifest::pod("bound", 2);
  for (const std::string& key : list_binding_annotations()) restored.annotate(key, "7");
  create(restored);
  EXPECT_EQ(placed("bound"), "n1:0,1");
  create(pod_with("waiting", 1, {{"schedulerName", "second"}}).key("bound-queue", "old"));
  grant("by-hand", name_);
  grant("another-scheduler", "system:kube-scheduler");
  grant("sync", "cluster-admin");

  const std::string bound = pod_path("bound");
  const std::string waiting = pod_path("waiting");
  const auto binding = [](const std::string& path, const std::string& key) {
    return kube::Call::post(path, Manifest(R"({"apiVersion":"v1","kind":"Binding",
      "metadata":{"name":"waiting"},"target":{"name":"n1"}})")
                                      .annotate(key, "1")
                                      .json());
  };
  const auto creation = [](const Manifest& each) {
    return kube::Call::post(each.collection(), each.json());
  };
  Tree annotations = tree(bound)["metadata"]["annotations"];
  for (const std::string& key : list_binding_annotations()) {
    SCOPED_TRACE(key);
    EXPECT_TRUE(annotations[key].is_string() && annotations[key] != "7");
    for (const std::string& path : {bound, bound + "/status"}) {
      EXPECT_EQ(attempt(kube::Call::merge_patch(path, annotating(key, "other"))), "denied");
      EXPECT_EQ(attempt(kube::Call::merge_patch(path, annotating(key, nullptr))), "denied");
    }
    EXPECT_EQ(attempt(binding(waiting + "/binding", key), "another-scheduler"), "denied");
    EXPECT_EQ(attempt(creation(pod_with("new", 1, {{"nodeName", "n1"}}).annotate(key, "1"))),
              "denied");
  }

  const std::string queue(keys::kBoundQueue);
  const std::string bindings = "/api/v1/namespaces/default/bindings";
  const auto edit = kube::Call::merge_patch;
  const std::vector<std::tuple<kube::Call, std::string, std::string>> cases = {
      {edit(bound, R"({"metadata":{"annotations":null}})"), "", "denied"},
      {edit(waiting, annotating(queue, "new")), "", "denied"},
      {edit(waiting, annotating(std::string(keys::kGpus), "0")), "", "denied"},
      {creation(plain(1).annotate(queue, "free")), "", "denied"},
      {binding(bindings, queue), "another-scheduler", "denied"},
      {binding(bindings, "example.com/note"), "another-scheduler", "allowed"},
      {binding(waiting + "/binding", queue), "by-hand", "allowed"},
      {binding(waiting + "/binding", queue), "placer", "allowed"},
      {edit(bound, annotating(queue, "new")), "sync", "allowed"},
      {edit(waiting, annotating(queue, nullptr)), "", "allowed"},
      {edit(bound, annotating("example.com/note", "1")), "", "allowed"},
      {edit(bound, annotating(std::string(keys::kGpus), "0,1")), "", "allowed"},
      {edit(bound, R"({"metadata":{"labels":{"a":"b"},"finalizers":["a/b"]}})"), "", "allowed"},
      {edit(bound + "/status", R"({"status":{"message":"hello"}})"), "", "allowed"},
      {creation(plain(1, R"({"nodeName":"n1"})")), "", "allowed"},
      {edit("/api/v1/nodes/n1", annotating(std::string(keys::kTopology), "")), name_ + "-agent",
       "allowed"}};
  for (const auto& [call, account, expected] : cases) {
    EXPECT_EQ(attempt(call, account), expected) << account << ' ' << call.path << ' ' << call.body;
  }
}

TEST_F(Policies, RefuseOrWarnAboutGpuPodsThatBypassWeft) {
  install(
      {"--set=admissionPolicies.requireScheduler.enabled=true,"
       "admissionPolicies.namespaces={def*,kube-system},"
       "admissionPolicies.extraGpuResources={example.com/card}"});
  await([](const auto&) { return admitted_as(plain(1)) == "denied"; });
  for (const std::string_view resource :
       {"amd.com/gpu", "amd.com/cpx_nps4", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb",
        "nvidia.com/GA102GL_A10", "weft.scheduler/gpu-percent", "weft.scheduler/gpu-memory-gib",
        "example.com/card"}) {
    EXPECT_EQ(admitted_as(plain(0).request(resource, "1")), "denied") << resource;
  }
  const std::vector<std::pair<Manifest, std::string>> cases = {
      {plain(0, R"({"initContainers":[
         {"name":"first","image":"x","resources":{"limits":{"nvidia.com/gpu":1}}}]})"),
       "denied"},
      {plain(0, R"({"resourceClaims":[{"name":"gpu","resourceClaimName":"gpu"}]})"), "denied"},
      {plain(1, R"({"schedulerName":"volcano"})"), "denied"},
      {plain(1, R"({"schedulerName":"weft","nodeName":"n1"})"), "denied"},
      {plain(1, R"({"schedulerName":"weft"})"), "weft"},
      {plain(0), "default-scheduler"},
      {plain(0).request("nvidia.com/gpu", "0"), "default-scheduler"},
      {plain(0).request("nvidia.com/hostdev", "1"), "default-scheduler"},
      {plain(1, R"({"nodeName":"n1"})").annotate("kubernetes.io/config.mirror", "1"),
       "default-scheduler"},
      {plain(1).merge(R"({"metadata":{"namespace":"kube-system"}})"), "default-scheduler"},
      {plain(1).merge(R"({"metadata":{"namespace":"kube-public"}})"), "default-scheduler"}};
  for (const auto& [pod, expected] : cases) EXPECT_EQ(admitted_as(pod), expected) << pod.json();

  upgrade({"--set=admissionPolicies.requireScheduler.action=Warn"});
  await([](const auto&) { return admitted_as(plain(1)) != "denied"; });
  write_file(scratch_ / "pod.json", plain(1).json());
  const CommandResult created =
      run_command({{"kubectl", "--kubeconfig", plane().kubeconfig(), "--cache-dir",
                    plane().directory() / "cache", "create", "-f", scratch_ / "pod.json"}},
                  1min);
  EXPECT_EQ(created.status, 0);
  EXPECT_TRUE(mentions(created.errors, "set schedulerName: weft"));
}

TEST_F(Policies, GiveGpuPodsToWeftUntilAnUninstallRemovesTheGates) {
  install(
      {"--set=admissionPolicies.assignScheduler.enabled=true", "--set-json",
       R"(admissionPolicies.namespaceSelector={"matchLabels":{"kubernetes.io/metadata.name":"default"}})"});
  const std::string captured = "weft weft.scheduler/admission";
  await([&](const auto&) { return admitted_as(plain(1)) == captured; });
  const std::string_view queued = R"({"schedulingGates":[{"name":"example.com/queue"}]})";
  std::vector<std::pair<Manifest, std::string>> cases = {
      {plain(1, R"({"schedulerName":"weft"})"), captured},
      {plain(1, R"({"schedulerName":"weft"})").gate(), captured},
      {plain(1, queued), "weft example.com/queue weft.scheduler/admission"},
      {plain(0, R"({"containers":[{"name":"main","image":"x","env":[{"name":"A"},{"name":"A"}],
         "resources":{"limits":{"amd.com/gpu":1}}}]})"),
       captured},
      {plain(0), "default-scheduler"},
      {plain(1, R"({"schedulerName":"volcano"})"), "volcano"},
      {plain(1, R"({"nodeName":"n1"})"), "default-scheduler"},
      {plain(1, R"({"nodeName":"n1"})").annotate("kubernetes.io/config.mirror", "1"),
       "default-scheduler"},
      {plain(1).merge(R"({"metadata":{"ownerReferences":[
         {"apiVersion":"apps/v1","kind":"DaemonSet","name":"d","uid":"u"}]}})"),
       "default-scheduler"},
      {plain(1).merge(R"({"metadata":{"namespace":"kube-public"}})"), "default-scheduler"}};
  // A member of any kind of gang, even with no GPU.
  for (const Kind& kind : kinds()) {
    if (kind.named_by.empty() || kind.named_by.starts_with("spec.")) continue;
    for (const std::string_view key : split(kind.named_by, '|')) {
      cases.emplace_back(plain(0).label(key, "job"), captured);
    }
  }
  for (const auto& [pod, expected] : cases) EXPECT_EQ(admitted_as(pod), expected) << pod.json();

  add_nodes(1);
  LocalPod pod = replica("weft-a");
  pod.start("weft");
  pod.start("kube-scheduler");
  create(plain(0, "{}", "g-0").in_gang("g", 2));
  create(plain(8, "{}", "g-1").in_gang("g", 2));
  EXPECT_EQ(nodes_of("g-", 2), "n1 n1");
  create(plain(8, "{}", "late"));
  waits("late", "NoRoom");
  EXPECT_EQ(describe(tree(pod_path("late"))), captured);
  create(plain(1, queued, "queued"));
  create(plain(0, "{}", "mistaken").gate());
  create(plain(1, R"({"schedulerName":"second"})", "of-another-weft").gate());

  EXPECT_EQ(pod.stop("weft"), 0);
  uninstall();
  EXPECT_EQ(admitted_as(plain(1)), "default-scheduler");
  const std::map<std::string, std::string> left = {
      {"late", "weft"},
      {"queued", "weft example.com/queue"},
      {"mistaken", "default-scheduler"},
      {"of-another-weft", "second weft.scheduler/admission"}};
  for (const auto& [name, expected] : left) EXPECT_EQ(describe(tree(pod_path(name))), expected);
  EXPECT_FALSE(exists("/apis/rbac.authorization.k8s.io/v1/clusterroles/weft-gpus-ungate"));
}

}  // namespace
}  // namespace weft
