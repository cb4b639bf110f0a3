#include "server/room_keeper.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "codec/kept_room.h"
#include "kube/list.h"

namespace weft {
namespace {

constexpr Duration kSavePeriod = 500ms;

}  // namespace

RoomKeeper::RoomKeeper(kube::Client& client, Loop& loop, Metrics& metrics, std::string ns,
                       const std::string& scheduler_name, std::function<void()> restored)
    : client_(client),
      loop_(loop),
      metrics_(metrics),
      ns_(std::move(ns)),
      name_(kept_room_name(scheduler_name)),
      restored_(std::move(restored)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void RoomKeeper::run(const std::stop_token& stop) {
  for (int failures = 0; !restore(stop); ++failures) {
    if (!sleep_for(backoff(failures, 100ms, 3s), stop)) return;
  }
  restored_();
  for (int failures = 0; sleep_for(backoff(failures, kSavePeriod, 10s), stop);) {
    failures = save(stop, 10s) ? 0 : failures + 1;
  }
  save({}, 1s);
}

bool RoomKeeper::restore(const std::stop_token& stop) {
  std::vector<KeptRoom> room;
  const auto read = [&](Json object) {
    try {
      room = decode_kept_room(object);
    } catch (const BadInput& error) {
      log::warn("cannot read the kept room", {{"configMap", name_}, {"error", error.what()}});
    }
  };
  const std::string path = fmt::format("/api/v1/namespaces/{}/configmaps?fieldSelector={}",
                                       kube::escape(ns_), kube::escape("metadata.name=" + name_));
  if (!kube::list_all(client_, path, read, stop).problem.empty()) return false;
  saved_ = encode_kept_room(room, name_);
  loop_.post([room = std::move(room)](Scheduler& scheduler, Time) mutable {
    scheduler.restore_room(std::move(room));
  });
  return true;
}

bool RoomKeeper::save(const std::stop_token& stop, Duration timeout) {
  auto room = loop_.ask([](Scheduler& scheduler, Time) {
    return scheduler.rounds() > 0 ? std::optional(scheduler.kept_room()) : std::nullopt;
  });
  if (!room) return true;
  kube::Call call = kube::Call::apply(kube::object_path(ns_, "configmaps", name_),
                                      encode_kept_room(*std::move(room), name_));
  if (call.body == saved_) return true;
  call.timeout = timeout;
  call.waits_out_throttling = false;
  const kube::Reply reply = client_.send(call, stop);
  metrics_.record_write("room", reply.ok() ? "done" : "refused");
  saved_ = reply.ok() ? std::move(call.body) : "";
  if (!reply.ok() && !stop.stop_requested()) {
    log::warn("cannot save the kept room", {{"configMap", name_}, {"error", reply.error()}});
  }
  return reply.ok();
}

}  // namespace weft
