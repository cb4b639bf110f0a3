// Shell completion. The shells' scripts ask the program itself, so they never go out of date.
#pragma once

#include <span>
#include <string>

#include "cli/subcommand.h"

namespace weft::cli {

// Completes the last of `words`, in the format that kubectl expects of a plugin: one candidate per
// line, then ":0" if a file name is also allowed, or else ":4".
std::string complete(std::span<const Subcommand> commands, std::span<const std::string> words);

}  // namespace weft::cli
