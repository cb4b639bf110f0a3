// The public traces, which are no part of the repository and are looked for beside it.
#pragma once

#include <benchmark/benchmark.h>

#include <filesystem>
#include <optional>
#include <string>

#include "base/files.h"
#include "tests/support/paths.h"

namespace weft {

// Without the file, the benchmark is skipped with a message.
inline std::optional<std::string> read_public_trace(benchmark::State& state,
                                                    const std::string& name) {
  const auto path = source_directory().parent_path() / "shared/data/traces" / name;
  if (std::filesystem::exists(path)) return read_file(path);
  state.SkipWithError(("skipped: it needs " + path.string()).c_str());
  return std::nullopt;
}

}  // namespace weft
