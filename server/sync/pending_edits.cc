#include "server/sync/pending_edits.h"

#include "base/clock.h"
#include "base/errors.h"

namespace weft {

void PendingEdits::add(const std::string& key, Edit edit) {
  const std::scoped_lock lock(mutex_);
  entries_[key] = {std::move(edit), ++added_};
}

void PendingEdits::remove(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(key);
}

void PendingEdits::run_due(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (const auto& [key, tried] : std::map(entries_)) {
    if (steady_now() < tried.due || !entries_.contains(key)) continue;
    lock.unlock();
    std::optional<kube::Reply> reply;
    try {
      reply = tried.edit(stop);
    } catch (const BadInput& error) {
      reply = {.failure = error.what()};
    }
    lock.lock();
    const auto entry = entries_.find(key);
    if (!reply || entry == entries_.end() || entry->second.number != tried.number) continue;
    if (reply->ok() || reply->status == 404) {
      entries_.erase(entry);
    } else {
      entry->second.due = steady_now() + backoff(entry->second.failures++, 1s, 1min);
    }
  }
}

}  // namespace weft
