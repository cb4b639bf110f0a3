#include <ranges>

#include "agent/hardware.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/process.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/input_files.h"
#include "cli/network_labels.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"
#include "placement/cluster/devices.h"
#include "topology/formats.h"

namespace weft::cli {
namespace {

struct TopologyFlags {
  std::string file;
  std::string output = "text";
};

// Reads this machine's topology from NVML, or from nvidia-smi if that fails.
Topology look_at_this_machine() {
  try {
    Hardware hardware({});
    hardware.scan();
    Topology topology = hardware.inventory()->topology;
    topology.boot_id.clear();
    return topology;
  } catch (const BadInput& error) {
    if (!find_program("nvidia-smi")) {
      throw BadInput("{}; give a FILE, such as the output of `nvidia-smi topo -m`", error.what());
    }
  }
  const CommandResult result = run_command({{"nvidia-smi", "topo", "-m"}}, 60s);
  if (result.status != 0) {
    throw BadInput("nvidia-smi failed: {}", trim(result.output + result.errors));
  }
  return in_context("nvidia-smi", [&] { return read_topology(result.output); });
}

std::string draw_first_choices(const Topology& topology) {
  const DeviceChooser chooser{WiringFacts(topology)};
  std::vector<TableRow> rows = {{"ASKS", "GETS", "MEETS"}};
  for (int count = 1; const auto choice = chooser.choose(topology.healthy(), count, {});
       count *= 2) {
    const auto meets = [&](Locality one) {
      return chooser.any_choice_meets(choice->gpus, count, one);
    };
    const Locality met{meets({.nvlink = true}), meets({.numa = true}), meets({.nic = true})};
    rows.push_back({count_of(count, "GPU"), choice->gpus.to_string(),
                    met == Locality() ? "-" : met.to_string()});
  }
  return "What a pod gets on the empty node, and the require-locality that this meets\n" +
         format_table(rows, 2);
}

void print_topology(const Topology& topology, bool as_json) {
  print(as_json ? printable_json(write_topology_json(topology)) + '\n'
                : draw_topology(topology) + '\n' + draw_first_choices(topology));
}

// In a fat tree every switch has several parents, so only the first warnings are worth reading.
void print_network(const LabelledNetwork& network, const std::string& source, bool as_json) {
  constexpr std::size_t kMostWarnings = 20;
  for (const std::string& warning : network.warnings | std::views::take(kMostWarnings)) {
    complain(fmt::format("warning: {}: {}", source, warning));
  }
  if (network.warnings.size() > kMostWarnings) {
    complain(fmt::format("warning: and {} more, which -o json lists",
                         network.warnings.size() - kMostWarnings));
  }
  print(as_json ? encode_network_labels(network) : show_network_labels(network));
}

Exit run(const TopologyFlags& flags) {
  const bool as_json = flags.output == "json";
  if (flags.file.empty()) {
    print_topology(look_at_this_machine(), as_json);
    return Exit::done;
  }
  const std::string source = name_of_input(flags.file);
  const std::string text = read_text_file(flags.file, kMaxTopologyBytes);
  if (is_slurm_conf(text)) {
    const auto read = [&] { return label_network(read_slurm_conf(text)); };
    print_network(in_context(source, read), source, as_json);
  } else {
    const auto warn = [&](const std::string& what) {
      complain(fmt::format("warning: {}: {}", source, what));
    };
    print_topology(in_context(source, [&] { return read_topology(text, warn); }), as_json);
  }
  return Exit::done;
}

}  // namespace

Subcommand topology_command() {
  const auto flags = std::make_shared<TopologyFlags>();
  return {
      .name = "topology",
      .summary = "Show how a node's GPUs are wired, or turn Slurm's topology.conf into labels",
      .examples =
          "  ssh gpu-node-1 nvidia-smi topo -m | weft topology -\n"
          "  kubectl annotate node gpu-node-1 weft.scheduler/topology=\"$(weft topology -o json "
          "topo.txt)\"\n"
          "  weft topology /etc/slurm/topology.conf | sh",
      .options = {{"FILE", &flags->file,
                   "What nvidia-smi, rocm-smi or amd-smi print, hwloc or NCCL XML, weft's JSON, or "
                   "Slurm's topology.conf; - is standard input (default: this machine)"},
                  {"-o,--output", &flags->output, "Output format", "", {"text", "json"}}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
