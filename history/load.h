// Reads the saved history without the service, from the API server or a snapshot.
#pragma once

#include <memory>

#include "codec/offline/objects.h"
#include "history/history.h"

namespace weft {

// Adds a message to `warnings` for whatever cannot be read.
std::unique_ptr<History> load_history(const ListObjects& list, const Installation& weft,
                                      std::vector<std::string>& warnings);

}  // namespace weft
