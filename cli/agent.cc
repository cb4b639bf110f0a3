#include "agent/agent.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/errors.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/service_flags.h"

namespace weft::cli {
namespace {

struct AgentFlags : ServiceFlags {
  AgentOptions options;
  std::string mode = "discover";
};

// Returns $NODE_NAME, or else the lower-case host name, which is the kubelet's default node name.
std::string default_node_name() {
  if (const char* stated = std::getenv("NODE_NAME")) return stated;
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? to_lower(name.data()) : "";
}

Exit run(const AgentFlags& flags) {
  const Interruption interruption;
  flags.set_log_threshold();
  AgentOptions options = flags.options;
  options.mode = flags.mode == "allocate" ? AgentMode::allocate : AgentMode::discover;
  if (options.node.empty()) options.node = default_node_name();
  if (options.node.empty()) throw BadInput("give --node-name");
  if (const std::string& kind = options.handover.cdi_kind;
      !kind.empty() && split(kind, '/').size() != 2) {
    throw BadInput("--cdi: {} is not a kind, such as nvidia.com/gpu", quote(kind));
  }
  options.cluster = flags.find_cluster();
  run_agent(options, interruption.token());
  return Exit::done;
}

}  // namespace

Subcommand agent_command() {
  const auto flags = std::make_shared<AgentFlags>();
  AgentOptions& options = flags->options;
  return {
      .name = "agent",
      .summary =
          "Run on a GPU node: publish its topology and health, and optionally allocate its GPUs",
      .examples =
          "  weft agent                                        # beside the stock device plugin\n"
          "  weft agent --mode allocate --cdi nvidia.com/gpu   # in place of it",
      .options = {{"--mode",
                   &flags->mode,
                   "discover only publishes; allocate also acts as the device plugin",
                   "",
                   {"discover", "allocate"}},
                  {"--node-name", &options.node, "Default: $NODE_NAME, else the host's name",
                   "NAME"},
                  flags->kubeconfig_option(),
                  {"--kubelet-dir", &options.kubelet_directory,
                   "The directory that contains device-plugins and pod-resources", "DIR"},
                  {"--cdi", &options.handover.cdi_kind,
                   "Pass GPUs as CDI devices named KIND=UUID, not in the environment", "KIND"},
                  {"--mps-dir", &options.handover.mps_directory,
                   "The pipe directory of the node's MPS daemon", "DIR"},
                  {"--nvml-library", &options.hardware.nvml_library, "The NVML library to load",
                   "FILE"},
                  {"--sysfs", &options.hardware.sysfs, "Where sysfs is mounted", "DIR"},
                  flags->log_level_option()},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
