// Keeps the most recent decisions for WatchDecisions, and counts each in the metrics. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>

#include "placement/model/effects.h"
#include "server/api/metrics.h"

namespace weft {

class Journal {
 public:
  explicit Journal(Metrics& metrics);

  void record(const PodRef& pod, const Decision& decision);
  void record(const Event& event);

  // Takes a serialized WatchDecisionsRequest and returns serialized Decisions. It waits up to a
  // second for a new decision, and then for the rest of a burst, so that a gang comes in one batch.
  std::string read(std::string_view question);

 private:
  struct Entry {
    Time time;
    PodRef pod;
    std::string_view result;
    std::string reason;
    std::string message;
    std::string node;
    GpuSet gpus;
    std::string job;
  };

  void add(Entry entry);

  Metrics& metrics_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_news_;
  std::deque<Entry> entries_;
  std::uint64_t cursor_;  // The cursor of the newest entry.
};

}  // namespace weft
