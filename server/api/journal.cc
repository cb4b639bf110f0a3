#include "server/api/journal.h"

#include "base/clock.h"
#include "base/duration.h"
#include "query/messages.h"

namespace weft {
namespace {

constexpr std::size_t kKept = 20'000;  // Enough for every member of the largest gang.
constexpr std::size_t kShownAtFirst = 100;
// A burst is over when no decision has come for this long.
constexpr Duration kPause = 250ms;
constexpr int kMostPauses = 6;

}  // namespace

// Cursors start from the current time, so any cursor of an earlier leader is lower than all of this
// leader's.
Journal::Journal(Metrics& metrics)
    : metrics_(metrics),
      cursor_(static_cast<std::uint64_t>(wall_now().time_since_epoch().count()) * 1000) {}

void Journal::record(const PodRef& pod, const Decision& decision) {
  metrics_.record_binding(decision);
  add({wall_now(), pod, "bound", "Placed",
       fmt::format("Bound in queue {}, after {}.", decision.terms.queue,
                   format_duration(
                       std::chrono::ceil<std::chrono::seconds>(std::max(decision.waited, 1ms)))),
       decision.node, decision.gpus, decision.job});
}

void Journal::record(const Event& event) {
  if (event.tells == Event::Tells::news) return;
  add({wall_now(),
       {event.uid, event.ns, event.name},
       event.tells == Event::Tells::why_it_waits ? "waiting" : "evicted",
       event.reason,
       event.text,
       "",
       {},
       event.job});
}

void Journal::add(Entry entry) {
  metrics_.record_decision(entry.result, entry.reason);
  const std::scoped_lock lock(mutex_);
  entries_.push_back(std::move(entry));
  if (entries_.size() > kKept) entries_.pop_front();
  ++cursor_;
  has_news_.notify_all();
}

std::string Journal::read(std::string_view question) {
  const auto request = parse<v1::WatchDecisionsRequest>(question);
  std::unique_lock lock(mutex_);
  has_news_.wait_for(lock, 1s, [&] { return cursor_ != request.after(); });
  for (int i = 0; i < kMostPauses && request.after() != 0 && cursor_ != request.after(); ++i) {
    if (!has_news_.wait_for(lock, kPause, [&, seen = cursor_] { return cursor_ != seen; })) break;
    lock.unlock();
    sleep_for(kPause);
    lock.lock();
  }
  const std::uint64_t unread = cursor_ - request.after();
  const std::uint64_t cursor = cursor_;
  std::deque<Entry> news;
  for (std::size_t back = 1; back <= std::min<std::uint64_t>(unread, entries_.size()); ++back) {
    if (request.after() == 0 && news.size() == kShownAtFirst) break;
    const Entry& entry = entries_[entries_.size() - back];
    if (request.namespace_().empty() || entry.pod.ns == request.namespace_()) {
      news.push_front(entry);
    }
  }
  v1::Decisions out;
  out.set_cursor(cursor);
  out.set_follows_a_gap(request.after() != 0 && unread > entries_.size());
  lock.unlock();

  for (const Entry& entry : news) {
    v1::Decision& decision = *out.add_decisions();
    set_time(decision.mutable_time(), entry.time);
    set_name(decision.mutable_pod(), entry.pod);
    decision.set_result(std::string(entry.result));
    decision.set_reason(entry.reason);
    decision.set_message(entry.message);
    decision.set_node(entry.node);
    decision.set_job(entry.job);
    for (const GpuIndex gpu : entry.gpus) decision.add_gpus(static_cast<int>(gpu));
  }
  return out.SerializeAsString();
}

}  // namespace weft
