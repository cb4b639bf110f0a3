// What a scheduler learns from the saved history, and how that is read without the service.
#pragma once

#include <memory>

#include "codec/offline/objects.h"
#include "history/history.h"
#include "placement/model/runtime_history.h"

namespace weft {

// The pods that the history shows as waiting or running, and the terms of those that are bound.
struct LivePods {
  std::vector<std::string> uids;
  TermsByUid terms;
};
LivePods list_live_pods(const History& history);

// The runtimes of the workloads that have succeeded or failed.
RuntimeHistory learn_runtimes(const History& history);

// Reads the pages from the API server or a snapshot. What cannot be read is noted as a gap.
std::unique_ptr<History> load_history(const ListObjects& list, const Installation& weft);
// Describes a page that cannot be read.
std::string describe_gap(const std::string& config_map, const std::string& error);

}  // namespace weft
