#include "cli/service_flags.h"

#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"

namespace weft::cli {
namespace {

// In the order of log::Level.
std::vector<std::string> log_levels() { return {"debug", "info", "warning", "error"}; }

}  // namespace

Option ServiceFlags::kubeconfig_option() {
  return {"--kubeconfig", &kubeconfig, "Credentials (default: the pod's own, else $KUBECONFIG)",
          "FILE"};
}

Option ServiceFlags::log_level_option() {
  return {"--log-level", &log_level, "The lowest level that is logged", "", log_levels()};
}

void ServiceFlags::set_log_threshold() const {
  const std::vector<std::string> levels = log_levels();
  log::set_threshold(
      static_cast<log::Level>(std::ranges::find(levels, log_level) - levels.begin()));
}

kube::Config ServiceFlags::find_cluster() const {
  if (!kubeconfig.empty()) return kube::read_kubeconfig(kubeconfig);
  const bool in_a_pod = !environment("KUBERNETES_SERVICE_HOST").empty();
  const std::string from_shell = environment("KUBECONFIG");
  if (in_a_pod || from_shell.empty()) return kube::in_cluster_config();
  if (auto merged = kube::merge_kubeconfigs(from_shell)) return *std::move(merged);
  throw BadInput("no file in $KUBECONFIG exists: {}", printable(from_shell));
}

}  // namespace weft::cli
