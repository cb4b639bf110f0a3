#include "server/sync/gang_recovery_store.h"

#include "base/clock.h"
#include "codec/stored/gang_recovery.h"

namespace weft {
namespace {

constexpr Duration kSavePeriod = 500ms;

}  // namespace

GangRecoveryStore::GangRecoveryStore(kube::Client& client, Loop& loop, Metrics& metrics,
                                     const Installation& names, std::function<void()> restored)
    : store_(client, metrics, names.ns, "room"),
      loop_(loop),
      name_(names.gang_recovery()),
      restored_(std::move(restored)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void GangRecoveryStore::run(const std::stop_token& stop) {
  if (!restore(stop)) return;
  restored_();
  for (int failures = 0; sleep_for(backoff(failures, kSavePeriod, 10s), stop);) {
    failures = save(stop, 10s) ? 0 : failures + 1;
  }
  save({}, 1s);
}

bool GangRecoveryStore::restore(const std::stop_token& stop) {
  GangRecovery recovery;
  const auto read = [&](Json object) { recovery = decode_gang_recovery(object); };
  if (!store_.read(name_, read, stop)) return false;
  saved_ = encode_gang_recovery(recovery, name_);
  loop_.post([recovery = std::move(recovery)](Scheduler& scheduler, Time) mutable {
    scheduler.restore_recovery(std::move(recovery));
  });
  return true;
}

bool GangRecoveryStore::save(const std::stop_token& stop, Duration timeout) {
  auto recovery = loop_.ask([](Scheduler& scheduler, Time) {
    return scheduler.rounds() > 0 ? std::optional(scheduler.recovery()) : std::nullopt;
  });
  if (!recovery) return true;
  const std::string object = encode_gang_recovery(*std::move(recovery), name_);
  if (object != saved_) saved_ = store_.save(name_, object, timeout, stop) ? object : "";
  return object == saved_;
}

}  // namespace weft
