// For the tests that run the real Helm.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "base/process.h"
#include "base/text.h"
#include "tests/support/paths.h"

namespace weft {

using Words = std::vector<std::string>;
using Tree = nlohmann::json;  // Equal whatever the order of keys.

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline std::string in_source(std::string_view path) { return source_directory() / path; }

inline std::string output_of(const Command& command) {
  const CommandResult result = run_command(command, 2min);
  if (result.status != 0) {
    throw std::runtime_error(join(command.arguments, " ") + ":\n" + result.output + result.errors);
  }
  return result.output;
}

inline Tree pod_of(const Tree& workload) { return workload.at("spec").at("template").at("spec"); }

}  // namespace weft
