// A real Kubernetes control plane on loopback, in a temporary directory, for the demo and the
// tests. Its programs are taken from PATH. Failures throw, with the end of the program's log.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/process.h"
#include "codec/k8s/scheduler_config.h"
#include "kube/client.h"

namespace weft::sim {

int free_port();

// Polls until `done` returns true. Returns false if `timeout` passes first.
bool wait_until(const std::function<bool()>& done, Duration timeout);

class ControlPlane {
 public:
  // The replicas' processes are named "weft" and "weft-2".
  enum class Replica : std::uint8_t { first, second };

  // Starts etcd and kube-apiserver, and waits for them.
  ControlPlane();

  // Both can be called again to restart the process with its existing data.
  void start_etcd();
  void start_api_server();
  // Starts the workload, garbage collection, disruption and claim controllers, but no controller
  // that needs kubelets.
  void start_controller_manager();
  void start_scheduler(SchedulerConfigOptions options);
  // Starts a kube-scheduler for the same pods, but with no extender. `percent_of_nodes` is its
  // percentageOfNodesToScore, where 0 means the default.
  void start_bare_scheduler(int percent_of_nodes);
  // Starts `program` as `weft serve`, with its probes on `weft_metrics_url()`, and returns at once.
  void start_weft(const std::string& program, const std::string& kubeconfig,
                  std::vector<std::string> flags = {}, Replica replica = Replica::first);
  void wait_for_weft(Replica replica = Replica::first);

  // By name: "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler" or "weft".
  Process& process(const std::string& name) { return *processes_.at(name); }
  void kill(const std::string& name) { processes_.erase(name); }
  std::string log(const std::string& name) const;

  // Counts the calls in weft's debug log.
  int calls_to_bind_before_the_first_binding() const;

  // Returns the CPU time of each process, by name.
  std::map<std::string, Duration> cpu_times() const;

  kube::Client& client() { return *client_; }
  std::string version();
  std::string kubeconfig() const { return directory_ / "kubeconfig"; }
  std::string weft_url(Replica replica = Replica::first) const;
  std::string weft_metrics_url(Replica replica = Replica::first) const;
  const TempDirectory& directory() const { return directory_; }

 private:
  struct Weft {
    std::string name;
    int port = free_port();
    int metrics_port = free_port();
  };

  const Weft& weft(Replica replica) const { return wefts_.at(static_cast<std::size_t>(replica)); }
  void launch(const std::string& name, std::vector<std::string> arguments);
  void launch_scheduler(const std::string& config);
  void wait_for(const std::string& name, const std::function<bool()>& ready);
  void write_credentials() const;

  TempDirectory directory_;
  const int etcd_port_ = free_port();
  const int etcd_peer_port_ = free_port();
  const int api_port_ = free_port();
  const std::array<Weft, 2> wefts_ = {{{"weft"}, {"weft-2"}}};
  std::map<std::string, std::unique_ptr<Process>> processes_;
  std::unique_ptr<kube::Client> client_;
};

}  // namespace weft::sim
