// The flags that the two long-running commands share.
#pragma once

#include "cli/subcommand.h"
#include "kube/config.h"

namespace weft::cli {

struct ServiceFlags {
  std::string kubeconfig;
  std::string log_level = "info";

  Option kubeconfig_option();
  Option log_level_option();

  void set_log_threshold() const;
  kube::Config find_cluster() const;
};

}  // namespace weft::cli
