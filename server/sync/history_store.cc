#include "server/sync/history_store.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "history/load.h"

namespace weft {
namespace {

constexpr Duration kReportPeriod = 500ms;
// The next leader could not work out for whom a pod was evicted, so that is saved sooner.
constexpr Duration kSaveAfterEviction = 3s;

}  // namespace

HistoryStore::HistoryStore(kube::Client& client, Loop& loop, Metrics& metrics,
                           const Installation& names, Duration max_age)
    : client_(client),
      loop_(loop),
      metrics_(metrics),
      store_(client, metrics, names.ns, "history"),
      format_(names),
      history_({.max_age = max_age}) {}

bool HistoryStore::restore(const std::stop_token& stop) {
  const auto add = [this](Json object) {
    if (const auto slot = format_.slot_named(object["metadata"]["name"].text())) {
      log_.add_stored(object, *slot);
    }
  };
  if (!store_.read("", add, stop)) return false;

  const std::scoped_lock lock(mutex_);
  for (const auto& [slot, error] : log_.restore()) {
    warn_of_unreadable(slot, error);
    history_.note_gap(describe_gap(format_.name_of(slot), error));
  }
  history_.expire(client_.server_now());
  loop_.post([live = list_live_pods(history_), runtimes = learn_runtimes(history_)](
                 Scheduler& scheduler, Time) mutable {
    scheduler.track_pods(std::move(live.uids));
    scheduler.restore_terms(std::move(live.terms));
    scheduler.restore_runtimes(std::move(runtimes));
  });
  return true;
}

void HistoryStore::run(const std::stop_token& stop) {
  Time saved_at = steady_now();
  while (sleep_for(kReportPeriod, stop)) {
    if (loop_.has_pod_reports()) catch_up();
    if (steady_now() - saved_at < (has_new_eviction_ ? kSaveAfterEviction : kSavePeriod)) continue;
    saved_at = steady_now();
    has_new_eviction_ = false;
    save(kSavePeriod, stop);
  }
  catch_up();
  save(1s, {});
}

void HistoryStore::catch_up() {
  const std::scoped_lock lock(in_order_);
  std::vector<PodReport> reports;
  do {
    reports =
        loop_.ask([](Scheduler& scheduler, Time now) { return scheduler.take_pod_reports(now); });
    const std::scoped_lock applying(mutex_);
    history_.apply(reports);
    for (const PodReport& report : reports) {
      metrics_.record_pod(report);
      if (std::holds_alternative<PodReport::Evicted>(report.news)) has_new_eviction_ = true;
    }
  } while (std::ssize(reports) >= PodReports::kBatch);
}

void HistoryStore::read(const std::function<void(const History&)>& look) const {
  const std::scoped_lock lock(mutex_);
  look(history_);
}

void HistoryStore::save(Duration timeout, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (std::exchange(unrecorded_, history_.count_unrecorded()) != history_.count_unrecorded()) {
    log::warn("the history is full of live workloads, so new ones get no record");
  }
  const auto change_unlocked = [&](int slot, const std::function<bool()>& change) {
    lock.unlock();
    const PageLog::Result result = change_slot(slot, change, timeout, stop);
    lock.lock();
    return result;
  };
  const auto write = [&](const StoredPage& page) {
    return change_unlocked(page.slot, [&] {
      return store_.save(format_.name_of(page.slot), format_.encode(page), timeout, stop);
    });
  };
  const auto remove = [&](int slot) {
    return change_unlocked(slot,
                           [&] { return store_.remove(format_.name_of(slot), timeout, stop); });
  };
  log_.save(client_.server_now(), {write, remove});
}

// Someone may have changed or created that ConfigMap since the term began.
PageLog::Result HistoryStore::change_slot(int slot, const std::function<bool()>& change,
                                          Duration timeout, const std::stop_token& stop) const {
  bool is_unreadable = false;
  const auto check = [&](Json object) {
    try {
      read_page(PageFormat::decode(object, slot));
    } catch (const BadInput& error) {
      warn_of_unreadable(slot, error.what());
      is_unreadable = true;
    }
  };
  if (!store_.read_once(format_.name_of(slot), check, timeout, stop)) {
    return PageLog::Result::failed;
  }
  if (is_unreadable) return PageLog::Result::unreadable;
  return change() ? PageLog::Result::done : PageLog::Result::failed;
}

void HistoryStore::warn_of_unreadable(int slot, const std::string& error) const {
  log::warn("cannot read a page of the history, which is left as it is",
            {{"configMap", format_.name_of(slot)}, {"error", error}});
}

}  // namespace weft
