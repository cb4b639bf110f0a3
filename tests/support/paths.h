// Found from the running test program, so that no path is compiled in and ccache serves any clone.
#pragma once

#include <filesystem>
#include <string>

#include "base/process.h"

namespace weft {

inline std::filesystem::path build_directory() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

// $WEFT_PROGRAM puts another build of it under test.
inline std::string weft_program() {
  const std::string stated = environment("WEFT_PROGRAM");
  return stated.empty() ? (build_directory() / "weft").native() : stated;
}

inline std::filesystem::path source_directory() {
  std::filesystem::path folder = build_directory();
  while (folder.has_relative_path() && !std::filesystem::exists(folder / "scripts/demo")) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace weft
