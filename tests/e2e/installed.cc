#include "tests/e2e/installed.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace weft {

void Installed::TearDown() {
  std::ignore =
      run_command(helm_command({"uninstall", release_, "--ignore-not-found", "--no-hooks"}), 2min);
  EXPECT_TRUE(sim::wait_until([] { return !protects_annotations(); }, 30s));
  remove_namespace();
  RealCluster::TearDown();
}

// There is no controller to do it.
void Installed::remove_namespace() {
  const std::string path = "/api/v1/namespaces/" + ns_;
  for (const std::string kind : {"replicasets", "controllerrevisions"}) {
    remove(fmt::format("/apis/apps/v1/namespaces/{}/{}", ns_, kind));
  }
  remove(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", ns_));
  for (const std::string kind : {"/pods", "/configmaps", "/secrets", "/events", ""}) {
    remove(path + kind);
  }
  std::ignore =
      plane().client().send({"PUT", path + "/finalize", to_text({{"metadata", {{"name", ns_}}}})});
}

Command Installed::helm_command(const Words& arguments) const {
  return {Words{"helm", "--kubeconfig", plane().kubeconfig(), "--namespace", ns_} + arguments,
          {{"KUBECACHEDIR", plane().directory() / "cache"}, {"HELM_DRIVER", "secret"}}};
}

std::string Installed::install(const Words& flags) const {
  return output_of(helm_command(
      Words{"install", release_, in_source("helm/weft"), "--create-namespace"} + flags));
}

void Installed::upgrade(const Words& flags) const {
  output_of(helm_command(
      Words{"upgrade", release_, in_source("helm/weft"), "--reset-then-reuse-values"} + flags));
}

void Installed::uninstall() {
  Process helm(helm_command({"uninstall", release_}), scratch_ / "uninstall.log");
  run_job(name_ + "-ungate");
  EXPECT_EQ(helm.wait(2min), 0) << read_file(scratch_ / "uninstall.log");
}

std::string Installed::kubectl(const Words& arguments) {
  return output_of({Words{"kubectl", "--kubeconfig", plane().kubeconfig(), "--cache-dir",
                          plane().directory() / "cache"} +
                    arguments});
}

void Installed::use_the_documented_names() {
  release_ = name_ = "weft";
  ns_ = "weft-system";
}

std::string Installed::workload(const std::string& kind, const std::string& suffix) const {
  return fmt::format("/apis/apps/v1/namespaces/{}/{}/{}{}", ns_, kind, name_, suffix);
}

std::string Installed::secret(const std::string& holder) const {
  return kube::object_path(ns_, "secrets", name_ + "-tls-" + holder);
}

Tree Installed::tree(const std::string& path) {
  const JsonDocument object = get(path);
  return Tree::parse(object.root().dump());
}

bool Installed::exists(const std::string& path) {
  return plane().client().send(kube::Call::get(path)).ok();
}

LocalPod Installed::replica(const std::string& name, const std::string& ip) {
  return {plane(), get(workload("deployments")), {.name = name, .ip = ip}};
}

void Installed::run_job(const std::string& name) {
  const std::string path = fmt::format("/apis/batch/v1/namespaces/{}/jobs/{}", ns_, name);
  sim::wait_until([&] { return exists(path); }, 60s);
  LocalPod pod(plane(), get(path), {.name = name});
  if (pod.run() != 0) throw std::runtime_error("the Job " + name + " failed");
  const std::string now = format_seconds(wall_now());
  patch(path + "/status", fmt::format(R"({{"status":{{
    "startTime":"{0}","completionTime":"{0}","succeeded":1,"conditions":[
      {{"type":"SuccessCriteriaMet","status":"True"}},{{"type":"Complete","status":"True"}}]}}}})",
                                      now));
}

CommandResult Installed::ask_as_a_tenant(const Words& question) {
  const std::string kubeconfig = scratch_ / "tenant";
  if (!std::filesystem::exists(kubeconfig)) {
    for (const std::string_view object :
         {R"({"apiVersion":"v1","kind":"ServiceAccount"})",
          R"({"apiVersion":"rbac.authorization.k8s.io/v1","kind":"Role",
                "rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["list"]}]})",
          R"({"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding",
                "roleRef":{"kind":"Role","name":"tenant"},
                "subjects":[{"kind":"ServiceAccount","name":"tenant"}]})"}) {
      create_for_this_test(Manifest(std::string(object))
                               .merge(R"({"metadata":{"name":"tenant","namespace":"default"}})"));
    }
    write_kubeconfig(plane(), "default", "tenant", kubeconfig);
  }
  return run_command({Words{weft_program()} + question + Words{"--kubeconfig", kubeconfig}}, 1min);
}

std::string Installed::reason_told_to_a_tenant(const std::string& pod, const Words& flags) {
  const CommandResult answer =
      ask_as_a_tenant(Words{"explain", pod, "-n", "default", "-o", "json"} + flags);
  if (answer.status != 0) return answer.errors;
  return Tree::parse(answer.output)["workloads"][0]["reason"];
}

bool Installed::may(const std::string& account, const std::string& request) {
  std::vector<std::string_view> words = split(request, ' ');
  std::vector<std::string_view> resource = split(words.at(1), '/');
  words.resize(4);
  resource.resize(3);
  const JsonValue attributes = {{"verb", words[0]},        {"group", resource[0]},
                                {"resource", resource[1]}, {"subresource", resource[2]},
                                {"namespace", words[2]},   {"name", words[3]}};
  const kube::Reply reply = plane().client().send(kube::Call::post(
      "/apis/authorization.k8s.io/v1/subjectaccessreviews",
      to_text({{"spec",
                {{"user", fmt::format("system:serviceaccount:{}:{}", ns_, account)},
                 {"groups", JsonValue::array({"system:authenticated"})},
                 {"resourceAttributes", attributes}}}})));
  return Tree::parse(reply.body).at("status").at("allowed");
}

kube::Reply Installed::try_to_create(const Manifest& pod) {
  return plane().client().send(kube::Call::post(pod.collection() + "?dryRun=All", pod.json()));
}

bool Installed::protects_annotations() {
  return try_to_create(pod_with("trial", 0, {{"nodeName", "n1"}}).key("gpus", "0")).status == 403;
}

Manifest Installed::pod_with(const std::string& name, int gpus, const JsonValue& spec) {
  return Manifest::pod(name, gpus).merge(to_text({{"spec", spec}}));
}

Manifest Installed::linux_node(const std::string& name, int gpus) {
  return Manifest::node(name, gpus).label("kubernetes.io/os", "linux");
}

void Installed::add_nodes(int count) {
  for (int i = 1; i <= count; ++i) create(linux_node(fmt::format("n{}", i), 8));
}

}  // namespace weft
