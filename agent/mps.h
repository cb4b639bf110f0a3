// CUDA that cannot reach an MPS daemon runs on without one, and so without limits.
#pragma once

#include <filesystem>

namespace weft {

// Throws BadInput unless a control daemon accepts connections in that pipe directory.
void require_mps_daemon(const std::filesystem::path& pipe_directory);

}  // namespace weft
