#include "base/worker_pool.h"

#include <algorithm>

namespace weft {

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  stop_.request_stop();
  has_work_.notify_all();
  threads_.clear();
}

void WorkerPool::submit(Job job) { add(ordinary_, std::move(job)); }
void WorkerPool::submit_urgent(Job job) { add(urgent_, std::move(job)); }

void WorkerPool::add(std::deque<Job>& queue, Job job) {
  const std::scoped_lock lock(mutex_);
  if (closed_) return;
  queue.push_back(std::move(job));
  if (threads_.size() < std::min(++unfinished_, max_threads_)) {
    threads_.emplace_back([this] { work(); });
  }
  has_work_.notify_one();
}

std::size_t WorkerPool::backlog() const {
  const std::scoped_lock lock(mutex_);
  return urgent_.size() + ordinary_.size();
}

bool WorkerPool::drain(Duration patience) {
  std::unique_lock lock(mutex_);
  return is_idle_.wait_for(lock, patience, [this] { return unfinished_ == 0; });
}

void WorkerPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return closed_ || !urgent_.empty() || !ordinary_.empty(); });
    if (closed_) return;
    std::deque<Job>& queue = urgent_.empty() ? ordinary_ : urgent_;
    const Job job = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    job(stop_.get_token());
    lock.lock();
    if (--unfinished_ == 0) is_idle_.notify_all();
  }
}

}  // namespace weft
