// Files named on the command line, where "-" is standard input.
#pragma once

#include <span>
#include <string>

#include "base/files.h"
#include "base/text.h"
#include "codec/settings/settings_files.h"

namespace weft::cli {

inline std::string name_of_input(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

inline SettingsFiles read_settings_inputs(std::span<const std::string> paths) {
  SettingsFiles files;
  for (const std::string& path : paths) {
    files.add(name_of_input(path), read_text_file(path, SettingsFiles::kMaxBytes));
  }
  return files;
}

inline SettingsFiles::Report check_settings_files(std::span<const std::string> paths) {
  return read_settings_inputs(paths).check();
}

}  // namespace weft::cli
