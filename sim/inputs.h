// Reads the input files into a Scenario. Each file's format (CSV, manifests or a snapshot) is
// detected from its contents, not its name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/added_nodes.h"
#include "sim/scenario.h"

namespace weft::sim {

struct Inputs {
  static constexpr std::size_t kMaxBytes = 256U << 20;

  struct File {
    std::string name;       // For messages.
    std::string_view text;  // UTF-8.
  };

  File nodes;
  File jobs;
  std::optional<Settings> settings;  // Overrides a snapshot's settings.
  std::optional<Mode> mode;  // Default: a replay, unless the jobs are a trace with no times.
  std::vector<AddedNodes> added_nodes;
};

// Throws BadInput, naming the file.
Scenario read_scenario(const Inputs& inputs);

}  // namespace weft::sim
