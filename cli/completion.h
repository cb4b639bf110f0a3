// Shell completion. The shells' scripts ask the program itself, so they never go out of date.
#pragma once

#include <span>
#include <string>

#include "cli/subcommand.h"

namespace weft::cli {

// For the last of `words`, as kubectl wants it of a plugin: a candidate a line, then ":0" if a
// file's name would do, or ":4".
std::string complete(std::span<const Subcommand> commands, std::span<const std::string> words);

}  // namespace weft::cli
