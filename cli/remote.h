// The gRPC client that sends queries to the service.
#pragma once

#include "cli/asking.h"

namespace weft::cli {

std::unique_ptr<Answerer> open_remote(const AskingFlags& flags);

}  // namespace weft::cli
