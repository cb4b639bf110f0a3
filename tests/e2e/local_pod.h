// Runs a pod template's containers as local processes, with its own commands, variables, volumes,
// probes and ServiceAccount. Only what a container runtime would isolate is rewritten: paths move
// under a folder for each container, ports to free ones, and the token into a kubeconfig.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/json.h"
#include "demo/control_plane.h"

namespace weft {

// Writes a kubeconfig with a new token of that ServiceAccount.
void write_kubeconfig(sim::ControlPlane& plane, const std::string& ns, const std::string& account,
                      const std::string& file);

// Writes a file for each key of the Secret or ConfigMap at `path`.
void write_keys(sim::ControlPlane& plane, const std::string& path,
                const std::filesystem::path& folder);

class LocalPod {
 public:
  struct Options {
    std::string name;
    std::string ip = "127.0.0.1";
    std::string node;
    std::map<std::string, std::string> host_paths;  // What stands in for each that is mounted.
  };

  // `workload` is a Deployment, a DaemonSet, a Job or a Pod.
  LocalPod(sim::ControlPlane& plane, JsonDocument workload, Options options);
  // Prints the logs if the test has failed.
  ~LocalPod();
  LocalPod(const LocalPod&) = delete;
  LocalPod& operator=(const LocalPod&) = delete;

  // Returns once its probes pass, and throws if they do not.
  void start(const std::string& container, std::map<std::string, std::string> environment = {});
  // Runs each container to its end, init containers first. Returns the first exit status that is
  // not 0, or else 0.
  int run();
  // As the kubelet does, by SIGTERM. Returns the exit status.
  int stop(const std::string& container);

  // Whether the container's liveness probe passes now.
  bool is_live(const std::string& container) const;
  std::string log(const std::string& container) const;
  // "127.0.0.1:PORT", for a port of that name.
  std::string address(const std::string& port) const;

 private:
  Json spec() const;
  std::string ns() const { return workload_.root()["metadata"]["namespace"].string(); }
  std::string localized(std::string text, const std::string& root) const;
  void mount(Json volume_mount, const std::string& root) const;
  Process& launch(Json stated, std::map<std::string, std::string> environment);
  bool passes(Json probe) const;

  sim::ControlPlane& plane_;
  const JsonDocument workload_;
  const Options options_;
  TempDirectory folder_;
  struct Port {
    std::int64_t stated;
    int local;
  };
  std::map<std::string, Port> ports_;
  std::map<std::string, std::unique_ptr<Process>> processes_;
};

}  // namespace weft
