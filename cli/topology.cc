#include "agent/hardware.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/process.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/input_files.h"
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

Topology read_from(const std::string& file) {
  const std::string text = read_text_file(file, kMaxTopologyBytes);
  return in_context(name_of_input(file), [&] { return read_topology(text); });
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

Exit run(const TopologyFlags& flags) {
  const Topology topology = flags.file.empty() ? look_at_this_machine() : read_from(flags.file);
  print(flags.output == "json" ? printable_json(write_topology_json(topology)) + '\n'
                               : draw_topology(topology) + '\n' + draw_first_choices(topology));
  return Exit::done;
}

}  // namespace

Subcommand topology_command() {
  const auto flags = std::make_shared<TopologyFlags>();
  return {
      .name = "topology",
      .summary = "Show how a node's GPUs are wired",
      .examples =
          "  ssh gpu-node-1 nvidia-smi topo -m | weft topology -\n"
          "  kubectl annotate node gpu-node-1 weft.scheduler/topology=\"$(weft topology -o json "
          "topo.txt)\"",
      .options = {{"FILE", &flags->file,
                   "What nvidia-smi, rocm-smi or amd-smi print, hwloc or NCCL XML, or weft's JSON; "
                   "- is standard input (default: this machine)"},
                  {"-o,--output", &flags->output, "Output format", "", {"text", "json"}}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
