// The fixture of the tests that install the chart on the real control plane.
#pragma once

#include <string>

#include "tests/e2e/cluster.h"
#include "tests/e2e/helm.h"
#include "tests/e2e/local_pod.h"

namespace weft {

class Installed : public RealCluster {
 protected:
  void TearDown() override;

  Command helm_command(const Words& arguments) const;
  std::string install(const Words& flags = {}) const;
  void upgrade(const Words& flags) const;
  // With its hook, whose Job is run here.
  void uninstall();
  static std::string kubectl(const Words& arguments);

  void use_the_documented_names();
  std::string workload(const std::string& kind, const std::string& suffix = "") const;
  std::string secret(const std::string& holder) const;
  Tree tree(const std::string& path);
  static bool exists(const std::string& path);
  LocalPod replica(const std::string& name, const std::string& ip = "127.0.0.1");
  // Waits for the Job, runs its pod, and marks it complete. Throws if the pod fails.
  void run_job(const std::string& name);

  // As someone who may list pods in the default namespace, and has only a kubeconfig.
  CommandResult ask_as_a_tenant(const Words& question);
  std::string reason_told_to_a_tenant(const std::string& pod, const Words& flags = {});

  // Of a ServiceAccount. `request` is "VERB GROUP/RESOURCE[/SUBRESOURCE] [NAMESPACE [NAME]]".
  bool may(const std::string& account, const std::string& request);

  // Sends the pod through admission, and stores nothing.
  static kube::Reply try_to_create(const Manifest& pod);
  // Whether the policy that protects a Binding's annotations is in force. The API server takes up
  // to a second to see a policy come or go.
  static bool protects_annotations();

  static Manifest pod_with(const std::string& name, int gpus, const JsonValue& spec);
  static Manifest linux_node(const std::string& name, int gpus);
  void add_nodes(int count);

  std::string release_ = "gpus";
  std::string name_ = "weft-gpus";
  std::string ns_ = "platform";
  TempDirectory scratch_;

 private:
  void remove_namespace();
};

}  // namespace weft
