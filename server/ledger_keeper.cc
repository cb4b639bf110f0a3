#include "server/ledger_keeper.h"

#include <atomic>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {

LedgerKeeper::LedgerKeeper(kube::Client& client, Loop& loop, Metrics& metrics,
                           const std::string& ns, const std::string& scheduler_name,
                           std::function<void()> restored)
    : client_(client),
      loop_(loop),
      metrics_(metrics),
      ns_(ns),
      format_(ns, scheduler_name),
      restored_(std::move(restored)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void LedgerKeeper::run(const std::stop_token& stop) {
  if (!restore(stop)) return;
  restored_();
  while (sleep_for(kSavePeriod, stop)) {
    save(stop, kSavePeriod);
    remove_old_pages(stop);
  }
  save({}, 1s);
}

// No one else writes the ledger, so it is watched only until it is listed.
bool LedgerKeeper::restore(const std::stop_token& stop) {
  LedgerCopy copy;
  std::atomic<bool> listed = false;
  const auto read = [&](Json object) {
    const std::string name = object["metadata"]["name"].string();
    if (const auto page = format_.page_named(name)) pages_.emplace(page->day, name);
    format_.decode(object, copy);
    // Only the last days can still be added to.
    const auto last_day = std::chrono::floor<std::chrono::days>(std::min(copy.as_of, wall_now()));
    copy.pages.erase(copy.pages.begin(), copy.pages.lower_bound({last_day - std::chrono::days(1)}));
  };
  {
    const kube::Watcher watcher(client_,
                                fmt::format("/api/v1/namespaces/{}/configmaps", kube::escape(ns_)),
                                {read, [](auto&) {}, [&] { listed = true; }});
    while (!listed) {
      if (!sleep_for(5ms, stop)) return false;
    }
  }
  loop_.post([copy = std::move(copy)](Scheduler& scheduler, Time) mutable {
    scheduler.restore_ledger(std::move(copy));
  });
  return true;
}

void LedgerKeeper::save(const std::stop_token& stop, Duration timeout) {
  const auto changes =
      loop_.ask([](Scheduler& scheduler, Time now) { return scheduler.take_ledger_changes(now); });
  if (changes) {
    for (auto& [name, object] : format_.encode(*changes)) unsaved_[name] = std::move(object);
  }
  // In order of name, and no further than the first failure: the newest time that is saved is
  // where counting resumes after a restart.
  while (!unsaved_.empty()) {
    const auto& [name, object] = *unsaved_.begin();
    kube::Call call = kube::Call::apply(kube::object_path(ns_, "configmaps", name), object);
    call.timeout = timeout;
    call.waits_out_throttling = false;
    const kube::Reply reply = client_.send(call, stop);
    metrics_.record_write("ledger", reply.ok() ? "done" : "refused");
    if (!reply.ok()) {
      log::warn("cannot save the usage ledger", {{"configMap", name}, {"error", reply.error()}});
      return;
    }
    if (const auto page = format_.page_named(name)) pages_.emplace(page->day, name);
    unsaved_.erase(unsaved_.begin());
  }
}

void LedgerKeeper::remove_old_pages(const std::stop_token& stop) {
  while (!pages_.empty() && pages_.begin()->first < wall_now() - kKeptFor) {
    const std::string name = pages_.extract(pages_.begin()).value().second;
    const kube::Reply reply =
        client_.send({"DELETE", kube::object_path(ns_, "configmaps", name)}, stop);
    if (!reply.ok() && reply.status != 404) {
      log::warn("cannot remove an old page of the ledger",
                {{"configMap", name}, {"error", reply.error()}});
    }
  }
}

}  // namespace weft
