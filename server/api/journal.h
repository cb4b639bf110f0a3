// The newest decisions, for those who follow them. Each is counted in the metrics too. Safe from
// any thread.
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

  // From a serialized WatchDecisionsRequest to serialized Decisions. It waits a second for news.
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
  };

  void add(Entry entry);

  Metrics& metrics_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_news_;
  std::deque<Entry> entries_;
  std::uint64_t cursor_;  // Of the newest.
};

}  // namespace weft
