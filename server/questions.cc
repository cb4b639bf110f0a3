#include "server/questions.h"

#include <thread>
#include <utility>

namespace weft {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Each is a multiple of the time that the loop spent on the answer.
constexpr int kPauseAfterQuestion = 3;
constexpr int kLifeOfStats = 20;

constexpr Duration kScrapePatience = 50ms;
// Statistics that cost less than this are never reused.
constexpr Duration kCheapStats = 2ms;

}  // namespace

void QuestionPacer::ask(const std::function<void(Scheduler&, Time)>& question) {
  const std::scoped_lock lock(turn_);
  std::this_thread::sleep_until(next_at_);
  const auto pause_after = [this](SteadyClock::time_point start) {
    next_at_ = SteadyClock::now() + kPauseAfterQuestion * (SteadyClock::now() - start);
  };
  loop_.ask([&](Scheduler& scheduler, Time now) {
    scheduler.advance(now);
    const SteadyClock::time_point start = SteadyClock::now();
    try {
      question(scheduler, now);
    } catch (...) {
      pause_after(start);
      throw;
    }
    pause_after(start);
  });
}

std::shared_ptr<const ClusterStats> PublishedStats::get() {
  std::unique_lock lock(shared_->mutex);
  if (SteadyClock::now() < shared_->fresh_until) return shared_->stats;
  if (!std::exchange(shared_->is_requested, true)) {
    loop_.post([shared = shared_](Scheduler& scheduler, Time now) {
      scheduler.advance(now);
      const SteadyClock::time_point start = SteadyClock::now();
      auto stats = std::make_shared<ClusterStats>(scheduler.stats());
      stats->demand = scheduler.demand();
      const SteadyClock::duration cost = SteadyClock::now() - start;
      const std::scoped_lock published(shared->mutex);
      shared->stats = std::move(stats);
      shared->fresh_until = cost < kCheapStats ? start : start + kLifeOfStats * cost;
      shared->is_requested = false;
      shared->is_published.notify_all();
    });
  }
  shared_->is_published.wait_for(lock, kScrapePatience, [this] { return !shared_->is_requested; });
  return shared_->stats;
}

}  // namespace weft
