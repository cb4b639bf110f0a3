// What a scheduler learns from the saved history, and how that is read without the service.
#pragma once

#include <memory>

#include "codec/offline/objects.h"
#include "history/history.h"

namespace weft {

// The pods that the history shows as waiting or running, and the terms of those that are bound.
struct LivePods {
  std::vector<std::string> uids;
  TermsByUid terms;
};
LivePods list_live_pods(const History& history);

// Reads the pages from the API server or a snapshot. Adds a message to `warnings` for whatever
// cannot be read.
std::unique_ptr<History> load_history(const ListObjects& list, const Installation& weft,
                                      std::vector<std::string>& warnings);

}  // namespace weft
