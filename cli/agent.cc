#include "agent/agent.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/duration.h"
#include "base/errors.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/service_flags.h"

namespace weft::cli {
namespace {

struct AgentFlags : ServiceFlags {
  AgentOptions options;
  std::string mode = "discover";
  std::string host_root = "/";
  std::string cdi_directories = "/etc/cdi,/var/run/cdi";
  std::string features = "auto";
  std::string imex_channels;
  std::string ignored_xids = "13,31,43,45,63,68,92,94,109,121,137";
  std::string excluded_nics;
  std::string idle_after = "5m";
  std::string metrics_listen;
};

// Returns $NODE_NAME, or else the lower-case host name, which is the kubelet's default node name.
std::string default_node_name() {
  if (const char* stated = std::getenv("NODE_NAME")) return stated;
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? to_lower(name.data()) : "";
}

std::vector<std::string> read_list(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view item : split(text, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::set<std::uint64_t> read_numbers(std::string_view flag, std::string_view text) {
  std::set<std::uint64_t> numbers;
  for (const std::string& item : read_list(text)) {
    const auto number = parse_integer(item);
    if (!number || *number < 0) throw BadInput("{}: {} is not a number", flag, quote(item));
    numbers.insert(static_cast<std::uint64_t>(*number));
  }
  return numbers;
}

std::optional<std::set<std::string>> read_features(const std::string& text) {
  constexpr auto kKnown = std::to_array<std::string_view>({"gdrcopy", "gds", "mofed", "none"});
  if (to_lower(text) == "auto") return std::nullopt;
  std::set<std::string> features;
  for (const std::string& item : read_list(to_lower(text))) {
    if (std::ranges::count(kKnown, item) == 0) {
      throw BadInput("--features: {} is not known; {}", quote(item), suggest(item, kKnown));
    }
    features.insert(item);
  }
  return features;
}

RuntimeOptions read_runtime_options(const AgentFlags& flags) {
  RuntimeOptions runtime = flags.options.hardware.runtime;
  if (const std::string& kind = runtime.cdi_kind;
      !kind.empty() && kind != RuntimeOptions::kNoCdi && split(kind, '/').size() != 2) {
    throw BadInput("--cdi: {} is not a kind, such as nvidia.com/gpu", quote(kind));
  }
  runtime.host_root = flags.host_root;
  runtime.cdi_directories = read_list(flags.cdi_directories);
  if (runtime.cdi_directories.empty()) throw BadInput("--cdi-dirs: give at least one directory");
  runtime.features = read_features(flags.features);
  runtime.imex_channels = read_numbers("--imex-channels", flags.imex_channels);
  return runtime;
}

Exit run(const AgentFlags& flags) {
  const Interruption interruption;
  flags.set_log_threshold();
  AgentOptions options = flags.options;
  HardwareOptions& hardware = options.hardware;
  hardware.mode = flags.mode == "allocate" ? AgentMode::allocate : AgentMode::discover;
  hardware.nvml.ignored_xids = read_numbers("--ignore-xids", flags.ignored_xids);
  hardware.excluded_nics = read_list(flags.excluded_nics);
  hardware.runtime = read_runtime_options(flags);
  options.idle_after = in_context("--idle-after", [&] { return parse_duration(flags.idle_after); });
  if (options.idle_after < 1s) throw BadInput("--idle-after: it must be at least 1s");
  if (!flags.metrics_listen.empty()) {
    options.metrics_address =
        in_context("--metrics-listen", [&] { return ListenAddress::parse(flags.metrics_listen); });
  }
  if (options.node.empty()) options.node = default_node_name();
  if (options.node.empty()) throw BadInput("give --node-name");
  options.cluster = flags.find_cluster();
  run_agent(options, interruption.token());
  return Exit::done;
}

}  // namespace

Subcommand agent_command() {
  const auto flags = std::make_shared<AgentFlags>();
  AgentOptions& options = flags->options;
  RuntimeOptions& runtime = options.hardware.runtime;
  return {
      .name = "agent",
      .summary =
          "Run on a GPU node: publish its topology, health and use, and optionally allocate its "
          "GPUs",
      .examples =
          "  weft agent                   # beside the stock device plugin\n"
          "  weft agent --mode allocate   # in place of it",
      .options = {{"--mode",
                   &flags->mode,
                   "discover only publishes; allocate also acts as the device plugin",
                   "",
                   {"discover", "allocate"}},
                  {"--node-name", &options.node, "Default: $NODE_NAME, else the host's name",
                   "NAME"},
                  flags->kubeconfig_option(),
                  {"--metrics-listen", &flags->metrics_listen,
                   "The address of /metrics and /healthz (default: none)", "ADDR:PORT"},
                  {"--idle-after", &flags->idle_after,
                   "How long a pod's GPUs must do no work to be reported as idle", "DURATION"},
                  {"--ignore-xids", &flags->ignored_xids,
                   "The XIDs that do not mark a GPU as failed", "XID,..."},
                  {"--exclude-nics", &flags->excluded_nics,
                   "RDMA NICs to leave out; a name may have wildcards", "NAME,..."},
                  {"--cdi", &runtime.cdi_kind,
                   "Pass GPUs as the CDI devices KIND=UUID, or with none in the environment "
                   "(default: as the node's GPU Operator does)",
                   "KIND"},
                  {"--cdi-dirs", &flags->cdi_directories,
                   "Where the runtime finds CDI specs; the agent writes to the last", "DIR,..."},
                  {"--features", &flags->features,
                   "Also pass gdrcopy, gds or mofed, or none; auto goes by the kernel's modules",
                   "NAME,..."},
                  {"--imex-channels", &flags->imex_channels,
                   "The IMEX channels that every GPU container gets", "N,..."},
                  {"--mps-dir", &runtime.mps_directory,
                   "The pipe directory of the node's MPS daemon", "DIR"},
                  {"--mps-shm", &runtime.mps_shm_directory,
                   "The directory that this daemon has as /dev/shm", "DIR"},
                  {"--kubelet-dir", &options.kubelet_directory,
                   "The directory that contains device-plugins and pod-resources", "DIR"},
                  {"--nvml-library", &options.hardware.nvml.library, "The NVML library to load",
                   "FILE"},
                  {"--host-root", &flags->host_root,
                   "Where the host's device files, CDI specs and MPS pipes are mounted", "DIR"},
                  {"--sysfs", &options.hardware.sysfs, "Where sysfs is mounted", "DIR"},
                  {"--procfs", &options.hardware.procfs, "Where procfs is mounted", "DIR"},
                  flags->log_level_option()},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
