// Which pod a process belongs to. The agent sees other pods' processes only with `hostPID`.
#pragma once

#include <filesystem>
#include <string>

namespace weft {

// The pod's UID, or an empty string if it is not known.
std::string find_pod_of_process(const std::filesystem::path& procfs, unsigned pid);

}  // namespace weft
