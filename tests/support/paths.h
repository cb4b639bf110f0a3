// Found from the running test program, so that no path is compiled in and ccache serves any clone.
#pragma once

#include <filesystem>
#include <string>

namespace weft {

inline std::filesystem::path build_directory() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

inline std::string weft_program() { return build_directory() / "weft"; }

inline std::filesystem::path source_directory() {
  std::filesystem::path folder = build_directory();
  while (folder.has_relative_path() && !std::filesystem::exists(folder / "scripts/demo")) {
    folder = folder.parent_path();
  }
  return folder;
}

}  // namespace weft
