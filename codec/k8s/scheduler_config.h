// The KubeSchedulerConfiguration for a kube-scheduler that works with weft.
#pragma once

#include <string>

namespace weft {

struct SchedulerConfigOptions {
  std::string extender_url;
  std::string scheduler_name = "weft";
  std::string kubeconfig;  // Empty: kube-scheduler runs in the cluster.
  bool leader_elect = false;
  bool node_cache_capable = true;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

// Both throw BadInput for options that would not work, or not be safe.
std::string scheduler_config_yaml(const SchedulerConfigOptions& options);
std::string scheduler_config_json(const SchedulerConfigOptions& options);

}  // namespace weft
