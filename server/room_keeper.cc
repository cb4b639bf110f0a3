#include "server/room_keeper.h"

#include "base/clock.h"
#include "codec/kept_room.h"

namespace weft {
namespace {

constexpr Duration kSavePeriod = 500ms;

}  // namespace

RoomKeeper::RoomKeeper(kube::Client& client, Loop& loop, Metrics& metrics,
                       const Installation& names, std::function<void()> restored)
    : store_(client, metrics, names.ns, "room"),
      loop_(loop),
      name_(names.kept_room()),
      restored_(std::move(restored)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void RoomKeeper::run(const std::stop_token& stop) {
  if (!restore(stop)) return;
  restored_();
  for (int failures = 0; sleep_for(backoff(failures, kSavePeriod, 10s), stop);) {
    failures = save(stop, 10s) ? 0 : failures + 1;
  }
  save({}, 1s);
}

bool RoomKeeper::restore(const std::stop_token& stop) {
  Mending room;
  const auto read = [&](Json object) { room = decode_kept_room(object); };
  if (!store_.read(name_, read, stop)) return false;
  saved_ = encode_kept_room(room, name_);
  loop_.post([room = std::move(room)](Scheduler& scheduler, Time) mutable {
    scheduler.restore_mending(std::move(room));
  });
  return true;
}

bool RoomKeeper::save(const std::stop_token& stop, Duration timeout) {
  auto room = loop_.ask([](Scheduler& scheduler, Time) {
    return scheduler.rounds() > 0 ? std::optional(scheduler.mending()) : std::nullopt;
  });
  if (!room) return true;
  const std::string object = encode_kept_room(*std::move(room), name_);
  if (object != saved_) saved_ = store_.save(name_, object, timeout, stop) ? object : "";
  return object == saved_;
}

}  // namespace weft
