#include "tests/e2e/cluster.h"

#include <fmt/core.h>

#include <iostream>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

std::vector<std::string> nodes_of_bound(const sim::PodStatuses& pods, const std::string& prefix) {
  std::vector<std::string> nodes;
  for (const auto& [name, pod] : pods) {
    if (name.starts_with(prefix) && !pod.node.empty()) nodes.push_back(pod.node);
  }
  return nodes;
}

}  // namespace

sim::ControlPlane& RealCluster::plane() {
  log::set_threshold(log::Level::error);
  static sim::ControlPlane shared;
  return shared;
}

void RealCluster::start(const SchedulerConfigOptions& options) {
  start_weft();
  plane().start_scheduler(options);
  plane().wait_for_weft();
}

void RealCluster::start_weft(std::vector<std::string> flags) {
  flags.emplace_back("--log-level=debug");
  plane().start_weft(weft_program(),
                     proxy_ ? plane().directory() / "proxied" : plane().kubeconfig(),
                     std::move(flags));
}

FaultProxy& RealCluster::proxy() {
  return proxy_ ? *proxy_ : proxy_.emplace(plane().client(), plane().directory() / "proxied");
}

void RealCluster::TearDown() {
  for (const std::string name : {"weft", "weft-2", "kube-scheduler", "kube-controller-manager"}) {
    plane().kill(name);
  }
  proxy_.reset();
  kubelets_.reset();
  expect_no_gpu_given_twice();
  for (const std::string name : {"weft", "weft-2", "kube-scheduler"}) {
    const std::string file = plane().directory() / (name + ".log");
    if (HasFailure() && std::filesystem::exists(file)) std::cerr << clip(plane().log(name), 20'000);
    std::filesystem::remove(file);
  }
  for (const std::string& path : leftovers_) {
    std::ignore = plane().client().send({"DELETE", path + "?propagationPolicy=Background"});
  }
  // The garbage collector is gone too, and the next test's controllers would revive what it missed.
  for (const std::string kind :
       {"deployments", "replicasets", "statefulsets", "controllerrevisions"}) {
    remove("/apis/apps/v1/namespaces/default/" + kind);
  }
  stage_.must({"DELETE", "/apis/batch/v1/namespaces/default/jobs",
               R"({"propagationPolicy":"Background"})"});
  // With the Job controller gone, nothing else would take its finalizers off.
  const JsonDocument pods = get("/api/v1/namespaces/default/pods");
  for (const Json pod : pods.root()["items"].items()) {
    if (pod["metadata"]["finalizers"]) {
      patch(pod_path(pod["metadata"]["name"].string()), R"({"metadata":{"finalizers":null}})");
    }
  }
  for (const std::string kind : {"pods", "configmaps", "events", "podtemplates"}) {
    remove("/api/v1/namespaces/default/" + kind);
  }
  remove("/api/v1/namespaces/weft-system/configmaps");  // Where commands look for weft first.
  remove("/api/v1/nodes");
  remove_dra_objects();
  remove("/apis/coordination.k8s.io/v1/namespaces/default/leases");
}

void RealCluster::remove_dra_objects() {
  if (!stage_.serves_dra()) return;
  const std::string api = "/apis/resource.k8s.io/v1/";
  const std::string claims = api + "namespaces/default/resourceclaims";
  const JsonDocument list = get(claims);
  for (const Json claim : list.root()["items"].items()) {
    if (!claim["metadata"]["finalizers"]) continue;
    patch(claims + '/' + claim["metadata"]["name"].string(), R"({"metadata":{"finalizers":null}})");
  }
  for (const std::string& path : {claims, api + "namespaces/default/resourceclaimtemplates",
                                  api + "resourceslices", api + "deviceclasses"}) {
    remove(path);
  }
}

void RealCluster::create_for_this_test(const Manifest& object) {
  create(object);
  leftovers_.insert(leftovers_.begin(), object.path());
}

void RealCluster::install(const std::string& group, const std::string& version,
                          const std::string& kind) {
  const std::string plural = to_lower(kind) + 's';
  create_for_this_test(Manifest(
      fmt::format(R"({{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition",
        "metadata":{{"name":"{0}.{1}","annotations":{{"api-approved.kubernetes.io":"unapproved, for tests"}}}},
        "spec":{{"group":"{1}","scope":"Namespaced","names":{{"kind":"{2}","plural":"{0}"}},"versions":[{{"name":"{3}","served":true,
          "storage":true,"schema":{{"openAPIV3Schema":{{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}}}}]}}}})",
                  plural, group, kind, version)));
  await([&](auto&) {
    return plane()
        .client()
        .send(kube::Call::get(fmt::format("/apis/{}/{}/{}", group, version, plural)))
        .ok();
  });
}

Manifest RealCluster::with_claim(Manifest pod) {
  return pod.merge(
      R"({"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}]}})");
}

void RealCluster::add_bound_claim(const std::string& mode) {
  create_for_this_test(Manifest(fmt::format(
      R"({{"apiVersion":"v1","kind":"PersistentVolume","metadata":{{"name":"disk"}},"spec":{{
        "capacity":{{"storage":"1Gi"}},"accessModes":["{}"],"csi":{{"driver":"test","volumeHandle":"disk"}}}}}})",
      mode)));
  create_for_this_test(Manifest(fmt::format(
      R"({{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{{"name":"data","namespace":"default",
        "annotations":{{"pv.kubernetes.io/bind-completed":"yes"}}}},
        "spec":{{"volumeName":"disk","accessModes":["{}"],"resources":{{"requests":{{"storage":"1Gi"}}}}}}}})",
      mode)));
}

void RealCluster::remove(const std::string& path, int grace_seconds) {
  stage_.must({"DELETE", path, fmt::format(R"({{"gracePeriodSeconds":{}}})", grace_seconds)});
}

void RealCluster::finish(const std::string& pod) {
  const JsonDocument current = get(pod_path(pod));
  stage_.must(sim::FakeKubelets::enter_phase(
      pod_path(pod), current.root()["metadata"]["uid"].string(), "Succeeded"));
}

std::string RealCluster::placed(const std::string& pod) {
  const auto found = await([&](const auto& pods) {
                       return pods.contains(pod) && pods.at(pod).phase != "Pending";
                     }).at(pod);
  return found.node + ':' + found.gpus;
}

std::string RealCluster::waits(const std::string& pod, const std::string& reason) {
  const auto found = await([&](const auto& pods) {
                       return pods.contains(pod) && pods.at(pod).reason == reason;
                     }).at(pod);
  EXPECT_EQ(found.node, "") << pod;
  return found.why;
}

std::string RealCluster::event_on(const std::string& object, const std::string& reason) {
  std::string message;
  await([&](const auto&) {
    const JsonDocument events =
        get("/api/v1/events?fieldSelector=" +
            kube::escape(fmt::format("involvedObject.name={},reason={}", object, reason)));
    for (const Json event : events.root()["items"].items()) message = event["message"].text();
    return !message.empty();
  });
  return message;
}

int RealCluster::count_bound(const std::string& prefix) {
  return static_cast<int>(nodes_of_bound(stage_.look(), prefix).size());
}

std::string RealCluster::nodes_of(const std::string& prefix, int count) {
  const auto all_bound = [&](const sim::PodStatuses& pods) {
    return std::ssize(nodes_of_bound(pods, prefix)) == count;
  };
  return join(nodes_of_bound(await(all_bound), prefix), " ");
}

kube::Reply RealCluster::probe(const std::string& path) {
  return kube::Client({.server = {plane().weft_metrics_url()}}).send(kube::Call::get(path));
}

kube::Reply RealCluster::call_verb(const std::string& verb, const std::string& body) {
  return kube::Client({.server = {plane().weft_url()}}).send(kube::Call::post('/' + verb, body));
}

CommandResult RealCluster::ask(std::vector<std::string> arguments, const std::string& kubeconfig) {
  arguments.insert(arguments.begin(), weft_program());
  return run_command({arguments, {{"KUBECONFIG", kubeconfig}, {"COLUMNS", "1000"}}}, 60s);
}

double RealCluster::metric(const std::string& series) {
  const std::string text = probe("/metrics").body;
  const std::size_t at = text.find('\n' + series + ' ');
  return at == std::string::npos ? 0 : std::stod(text.substr(at + series.size() + 2));
}

void RealCluster::expect_no_gpu_given_twice() {
  std::set<std::string> given;
  for (const auto& [name, pod] : stage_.look()) {
    if (shares_cards_ || pod.node.empty() || pod.gpus.empty() || pod.phase == "Succeeded") continue;
    for (const std::string_view gpu : split(pod.gpus, ',')) {
      EXPECT_TRUE(given.insert(fmt::format("{}:{}", pod.node, gpu)).second)
          << name << " shares GPU " << gpu << " of " << pod.node;
    }
  }
}

}  // namespace weft
