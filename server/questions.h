// Lets other threads read the scheduler without taking over its thread. Thread-safe.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "server/loop.h"

namespace weft {

// Runs questions on the loop one at a time. After each, the loop is left to planning for several
// times as long as the question took, however many callers wait.
class QuestionPacer {
 public:
  explicit QuestionPacer(Loop& loop) : loop_(loop) {}

  // Blocks until `question` has run, with an up-to-date scheduler.
  void ask(const std::function<void(Scheduler&, Time now)>& question);

 private:
  Loop& loop_;
  std::mutex turn_;  // Guards `next_at_`, and is held for the whole of a question.
  std::chrono::steady_clock::time_point next_at_;
};

// The statistics for `/metrics`. A scrape asks the loop for new ones, and takes the last that were
// published if the loop is busy, or if they are recent for what they cost.
class PublishedStats {
 public:
  explicit PublishedStats(Loop& loop) : loop_(loop) {}

  // Null until the loop has published any.
  std::shared_ptr<const ClusterStats> get();

 private:
  // The loop may still hold a message after this object is gone.
  struct Shared {
    std::mutex mutex;  // Guards all below.
    std::condition_variable is_published;
    std::shared_ptr<const ClusterStats> stats;
    std::chrono::steady_clock::time_point fresh_until;
    bool is_requested = false;
  };

  Loop& loop_;
  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace weft
