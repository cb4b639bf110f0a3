#include "server/sync/ledger_store.h"

#include "base/clock.h"

namespace weft {

LedgerStore::LedgerStore(kube::Client& client, Loop& loop, Metrics& metrics,
                         const Installation& names, std::function<void()> restored)
    : store_(client, metrics, names.ns, "ledger"),
      loop_(loop),
      format_(names.ns, names.scheduler),
      restored_(std::move(restored)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void LedgerStore::run(const std::stop_token& stop) {
  if (!restore(stop)) return;
  restored_();
  while (sleep_for(kSavePeriod, stop)) {
    save(stop, kSavePeriod);
    remove_old_pages(stop);
  }
  save({}, 1s);
}

bool LedgerStore::restore(const std::stop_token& stop) {
  LedgerCopy copy;
  const auto read = [&](Json object) {
    const std::string name = object["metadata"]["name"].string();
    if (const auto page = format_.page_named(name)) pages_.emplace(page->day, name);
    format_.decode(object, copy);
    // Keep only the pages of the last two days, since usage is never added to older ones.
    const auto last_day = std::chrono::floor<std::chrono::days>(std::min(copy.as_of, wall_now()));
    copy.sum_pages_before(last_day - std::chrono::days(1));
  };
  if (!store_.read("", read, stop)) return false;
  loop_.post([copy = std::move(copy)](Scheduler& scheduler, Time) mutable {
    scheduler.restore_ledger(std::move(copy));
  });
  return true;
}

void LedgerStore::save(const std::stop_token& stop, Duration timeout) {
  const auto changes =
      loop_.ask([](Scheduler& scheduler, Time now) { return scheduler.take_ledger_changes(now); });
  if (changes) {
    for (auto& [name, object] : format_.encode(*changes)) unsaved_[name] = std::move(object);
  }
  // Save in order of name and stop at the first failure, because after a restart accounting resumes
  // from the newest saved time.
  while (!unsaved_.empty()) {
    const auto& [name, object] = *unsaved_.begin();
    if (!store_.save(name, object, timeout, stop)) return;
    if (const auto page = format_.page_named(name)) pages_.emplace(page->day, name);
    unsaved_.erase(unsaved_.begin());
  }
}

void LedgerStore::remove_old_pages(const std::stop_token& stop) {
  while (!pages_.empty() && pages_.begin()->first < wall_now() - kKeptFor) {
    store_.remove(pages_.extract(pages_.begin()).value().second, kSavePeriod, stop);
  }
}

}  // namespace weft
