// Threads that run jobs, started as the need arises. Safe from any thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/time.h"

namespace weft {

class WorkerPool {
 public:
  // The token asks a running job to end early, because the pool is being destroyed.
  using Job = std::function<void(const std::stop_token&)>;

  explicit WorkerPool(std::size_t max_threads) : max_threads_(max_threads) {}
  // Drops the jobs that have not begun, and waits for the others.
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  void submit(Job job);
  // Ahead of all that `submit` queued.
  void submit_urgent(Job job);

  std::size_t backlog() const;
  // False if jobs are left after `patience`.
  bool drain(Duration patience);

 private:
  void add(std::deque<Job>& queue, Job job);
  void work();

  const std::size_t max_threads_;
  std::stop_source stop_;
  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::deque<Job> urgent_;
  std::deque<Job> ordinary_;
  std::size_t unfinished_ = 0;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace weft
