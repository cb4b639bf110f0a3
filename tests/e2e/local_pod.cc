#include "tests/e2e/local_pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "base/encoding.h"
#include "base/text.h"
#include "demo/live_cluster.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

Json named(Json list, std::string_view name) {
  for (const Json item : list.items()) {
    if (item["name"].text() == name) return item;
  }
  throw std::runtime_error(fmt::format("the pod has no {}", name));
}

}  // namespace

void write_kubeconfig(sim::ControlPlane& plane, const std::string& ns, const std::string& account,
                      const std::string& file) {
  const JsonDocument issued =
      sim::LiveCluster(plane.client())
          .must(kube::Call::post(kube::object_path(ns, "serviceaccounts", account) + "/token",
                                 R"({"kind":"TokenRequest","spec":{}})"));
  const kube::Server& server = plane.client().config().server;
  write_file(file, fmt::format(R"(apiVersion: v1
kind: Config
current-context: it
contexts: [{{name: it, context: {{cluster: it, user: it, namespace: "{}"}}}}]
clusters: [{{name: it, cluster: {{server: "{}", certificate-authority: "{}"}}}}]
users: [{{name: it, user: {{token: "{}"}}}}]
)",
                               ns, server.url, server.authority.file,
                               issued.root()["status"]["token"].text()));
}

void write_keys(sim::ControlPlane& plane, const std::string& path, const fs::path& folder) {
  const JsonDocument object = sim::LiveCluster(plane.client()).must(kube::Call::get(path));
  const bool is_secret = object.root()["kind"].text() == "Secret";
  fs::create_directories(folder);
  for (const auto& [key, value] : object.root()["data"].members()) {
    write_file(folder / key, is_secret ? decode_base64(value.text()) : value.string());
  }
}

LocalPod::LocalPod(sim::ControlPlane& plane, JsonDocument workload, Options options)
    : plane_(plane), workload_(std::move(workload)), options_(std::move(options)) {
  write_kubeconfig(plane_, ns(), spec()["serviceAccountName"].string(), folder_ / "kubeconfig");
  for (const Json container : spec()["containers"].items()) {
    for (const Json port : container["ports"].items()) {
      ports_[port["name"].string()] = {port["containerPort"].integer(), sim::free_port()};
    }
  }
}

LocalPod::~LocalPod() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  for (const auto& [container, process] : processes_) {
    std::cerr << options_.name << '/' << container << ":\n" << clip(log(container), 20'000);
  }
}

Json LocalPod::spec() const {
  const Json spec = workload_.root()["spec"];
  return spec["template"] ? spec["template"]["spec"] : spec;
}

Process& LocalPod::launch(Json stated, std::map<std::string, std::string> environment) {
  const std::string container = stated["name"].string();
  const std::string root = folder_ / container;
  for (const Json each : stated["volumeMounts"].items()) mount(each, root);

  Command command{stated["command"].strings(), std::move(environment)};
  for (const std::string& argument : stated["args"].strings()) {
    command.arguments.push_back(argument.starts_with('/') ? root + argument
                                                          : localized(argument, root));
  }
  if (command.arguments.front() == "weft") {
    command.arguments.front() = weft_program();
    command.environment["KUBECONFIG"] = folder_ / "kubeconfig";
    // Should the tests themselves run in a pod.
    command.arguments.insert(command.arguments.begin(), {"env", "-u", "KUBERNETES_SERVICE_HOST"});
  } else {
    command.arguments.push_back("--bind-address=" + options_.ip);
  }
  const std::map<std::string_view, std::string> fields = {{"metadata.name", options_.name},
                                                          {"status.podIP", options_.ip},
                                                          {"spec.nodeName", options_.node}};
  for (const Json variable : stated["env"].items()) {
    const Json field = variable["valueFrom"]["fieldRef"]["fieldPath"];
    command.environment[variable["name"].string()] =
        field ? fields.at(field.text()) : variable["value"].string();
  }

  return *(processes_[container] = std::make_unique<Process>(command, root + ".log"));
}

void LocalPod::start(const std::string& container, std::map<std::string, std::string> environment) {
  const Json stated = named(spec()["containers"], container);
  Process& process = launch(stated, std::move(environment));
  const auto is_up = [&] {
    if (process.wait(0s)) throw std::runtime_error(container + " has ended");
    return passes(stated["readinessProbe"]) && passes(stated["livenessProbe"]);
  };
  if (!sim::wait_until(is_up, 60s)) throw std::runtime_error(container + " fails its probes");
}

int LocalPod::run() {
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json container : spec()[list].items()) {
      if (const int status = launch(container, {}).wait(60s).value(); status != 0) return status;
    }
  }
  return 0;
}

bool LocalPod::is_live(const std::string& container) const {
  return passes(named(spec()["containers"], container)["livenessProbe"]);
}

int LocalPod::stop(const std::string& container) {
  Process& process = *processes_.at(container);
  process.signal(SIGTERM);
  return process.wait(30s).value();
}

std::string LocalPod::log(const std::string& container) const {
  return read_file(folder_ / (container + ".log"));
}

std::string LocalPod::address(const std::string& port) const {
  return fmt::format("{}:{}", options_.ip, ports_.at(port).local);
}

// For an argument, or the text of a configuration file.
std::string LocalPod::localized(std::string text, const std::string& root) const {
  for (const auto& [name, port] : ports_) {
    for (const char before : {':', '='}) {
      text = replaced(text, fmt::format("{}{}", before, port.stated),
                      fmt::format("{}{}", before, port.local));
    }
  }
  text = replaced(replaced(text, "=/", '=' + root + '/'), ": /", ": " + root + '/');
  return replaced(text, "clientConnection:\n",
                  "clientConnection:\n  kubeconfig: " + folder_ / "kubeconfig" + '\n');
}

void LocalPod::mount(Json volume_mount, const std::string& root) const {
  EXPECT_FALSE(volume_mount["subPath"]) << "such a file is never updated";
  const Json volume = named(spec()["volumes"], volume_mount["name"].text());
  const fs::path at = root + volume_mount["mountPath"].string();
  if (const Json secret = volume["secret"]["secretName"]) {
    write_keys(plane_, kube::object_path(ns(), "secrets", secret.text()), at);
  } else if (const Json config_map = volume["configMap"]["name"]) {
    write_keys(plane_, kube::object_path(ns(), "configmaps", config_map.text()), at);
    for (const auto& file : fs::directory_iterator(at)) {
      write_file(file, localized(read_file(file), root));
    }
  } else {
    fs::create_directories(at.parent_path());
    fs::create_symlink(options_.host_paths.at(volume["hostPath"]["path"].string()), at);
  }
}

bool LocalPod::passes(Json probe) const {
  if (!probe) return true;
  const Json get = probe["httpGet"];
  std::string port = get["port"].is_text() ? get["port"].string() : "";
  for (const auto& [name, each] : ports_) {
    if (!get["port"].is_text() && each.stated == get["port"].integer()) port = name;
  }
  const std::string url = to_lower(get["scheme"].text()) + "://" + address(port);
  // The kubelet verifies no certificate either.
  return kube::Client({.server = {.url = url, .insecure = true}})
      .send({.path = get["path"].string(), .timeout = 5s})
      .ok();
}

}  // namespace weft
