// Changes to other controllers' objects that are repeated until they are made. Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/time.h"
#include "kube/http.h"

namespace weft {

class PendingEdits {
 public:
  // Returns the reply to its last call, or nothing if it is too early for the change.
  using Edit = std::function<std::optional<kube::Reply>(const std::stop_token&)>;

  // It replaces the pending edit with that key.
  void add(const std::string& key, Edit edit);
  void remove(const std::string& key);

  // Tries the edits that are due. One is over when it succeeds or its object is gone. After a
  // failure it backs off, even after a refusal, since a webhook or a permission can be repaired.
  void run_due(const std::stop_token& stop);

 private:
  struct Entry {
    Edit edit;
    std::uint64_t number = 0;
    int failures = 0;
    Time due;
  };

  std::mutex mutex_;  // Guards all below.
  std::map<std::string, Entry> entries_;
  std::uint64_t added_ = 0;
};

}  // namespace weft
