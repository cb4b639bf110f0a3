#include "server/loop.h"

#include <utility>

#include "base/clock.h"

namespace weft {

Loop::Loop(Metrics& metrics, std::function<Time()> clock, std::function<void(Effect&)> perform)
    : metrics_(metrics),
      clock_(std::move(clock)),
      perform_(std::move(perform)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Loop::post(Message message) {
  const std::scoped_lock lock(mutex_);
  inbox_.push_back(std::move(message));
  has_mail_.notify_one();
}

Duration Loop::busy_for() const {
  const Time since = busy_since_;
  return since == kNever ? 0s : steady_now() - since;
}

void Loop::run(const std::stop_token& stop) {
  scheduler_.track_verdicts();
  scheduler_.signal_autoscalers();
  while (!stop.stop_requested()) {
    std::vector<Message> batch;
    {
      std::unique_lock lock(mutex_);
      const Duration patience = std::min<Duration>(scheduler_.next_deadline() - clock_(), 1h);
      busy_since_ = kNever;
      if (patience > 0s) {
        has_mail_.wait_for(lock, stop, patience, [this] { return !inbox_.empty(); });
      }
      busy_since_ = steady_now();
      batch.swap(inbox_);
    }
    const Stopwatch stopwatch;
    const std::uint64_t rounds = scheduler_.rounds();
    const Time now = clock_();
    for (Message& message : batch) std::exchange(message, {})(scheduler_, now);
    scheduler_.advance(now);
    verdicts_.publish(scheduler_);
    has_pod_reports_ = scheduler_.has_pod_reports();
    for (Effect& effect : scheduler_.take_effects()) perform_(effect);
    metrics_.record_round(stopwatch.seconds(), scheduler_.rounds() != rounds);
  }
}

}  // namespace weft
