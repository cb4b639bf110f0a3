// The answers to `filter`, which the loop publishes so that no call waits for a round. Thread-safe.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "placement/scheduler.h"

namespace weft {

class VerdictTable {
 public:
  using NodeNames = std::unordered_set<std::string>;

  // Call this on the loop after each `advance`, and before its effects are performed.
  void publish(Scheduler& scheduler);

  bool is_started() const;
  bool contains(const std::string& uid) const;
  // Returns nothing if the watch has not shown the pod. If that pod or its first attempt is about
  // to come, this waits up to `patience` for it. It also waits for a write of the pod's devices.
  std::optional<Verdict> find(const std::string& uid, Duration patience) const;
  // A new object is published whenever the nodes change.
  std::shared_ptr<const NodeNames> node_names() const;

 private:
  Stamp nodes_as_of_ = 0;  // Only the loop uses this.

  mutable std::mutex mutex_;  // Guards all below.
  mutable std::condition_variable has_changed_;
  std::unordered_map<std::string, Verdict> by_uid_;
  std::shared_ptr<const NodeNames> node_names_ = std::make_shared<NodeNames>();
  bool is_started_ = false;
  bool is_behind_ = false;
};

}  // namespace weft
