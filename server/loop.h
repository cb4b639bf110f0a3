// The one thread that owns the Scheduler. Everything else reaches it by message, from any thread.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "placement/scheduler.h"
#include "server/api/metrics.h"
#include "server/verdict_table.h"

namespace weft {

class Loop {
 public:
  using Message = std::function<void(Scheduler&, Time now)>;

  // `perform` runs on the loop's thread, and must not block.
  Loop(Metrics& metrics, std::function<Time()> clock, std::function<void(Effect&)> perform);

  // After `stop`, messages are dropped.
  void post(Message message);

  // Runs `question` on the loop's thread and returns its result. Must not be called after `stop`.
  template <typename Question>
  auto ask(const Question& question) {
    using Answer = std::invoke_result_t<Question, Scheduler&, Time>;
    const auto task = std::make_shared<std::packaged_task<Answer(Scheduler&, Time)>>(question);
    auto answer = task->get_future();
    post([task](Scheduler& scheduler, Time now) { (*task)(scheduler, now); });
    return answer.get();
  }

  void stop() { thread_ = {}; }

  const VerdictTable& verdicts() const { return verdicts_; }
  bool has_pod_reports() const { return has_pod_reports_; }
  // How long the loop has been at one batch of messages and its rounds. It is 0 while it waits.
  Duration busy_for() const;

 private:
  void run(const std::stop_token& stop);

  Metrics& metrics_;
  const std::function<Time()> clock_;
  const std::function<void(Effect&)> perform_;
  Scheduler scheduler_;
  VerdictTable verdicts_;
  std::atomic<Time> busy_since_ = kNever;  // By the steady clock.
  std::atomic<bool> has_pod_reports_ = false;
  std::mutex mutex_;  // Guards inbox_.
  std::condition_variable_any has_mail_;
  std::vector<Message> inbox_;
  std::jthread thread_;
};

}  // namespace weft
