#include "server/settings_keeper.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "codec/objects.h"

namespace weft {

SettingsKeeper::SettingsKeeper(kube::Client& client, const std::string& ns,
                               const std::string& scheduler_name,
                               std::function<void(SettingsBook::Outcome)> apply)
    : client_(client),
      copy_name_(Installation{ns, scheduler_name}.accepted_settings()),
      copy_path_(kube::object_path(ns, "configmaps", copy_name_)),
      apply_(std::move(apply)),
      book_(ns),
      saved_(book_.save(copy_name_)),
      blank_(saved_),
      watcher_(client, fmt::format("/api/v1/namespaces/{}/configmaps", kube::escape(ns)),
               {.upsert = [this](Json object) { upsert(object); },
                .remove = [this](const kube::ObjectId& id) { remove(id); },
                .listed =
                    [this] {
                      listed_ = true;
                      settle();
                    }}) {}

void SettingsKeeper::upsert(Json config_map) {
  const Json metadata = config_map["metadata"];
  if (metadata["name"].text() == copy_name_) {
    if (listed_) return;
    book_.restore(config_map);
    saved_ = book_.save(copy_name_);
  } else if (auto source = decode_settings_source(config_map)) {
    book_.upsert(*std::move(source));
    settle();
  } else if (book_.remove(metadata["name"].string(), metadata["uid"].string())) {
    settle();  // Its label was taken off.
  }
}

void SettingsKeeper::remove(const kube::ObjectId& id) {
  if (id.name == copy_name_) {
    saved_ = blank_;
    save();
  } else if (book_.remove(id.name, id.uid)) {
    settle();
  }
}

void SettingsKeeper::settle() {
  if (!listed_) return;
  apply_(book_.settle());
  save();
}

void SettingsKeeper::save() {
  std::string copy = book_.save(copy_name_);
  if (copy == saved_) return;
  saved_ = copy;
  saver_.submit([this, call = kube::Call::apply(copy_path_, std::move(copy)),
                 turn = ++saves_](const std::stop_token& stop) {
    for (int failures = 0; turn == saves_; ++failures) {
      const kube::Reply reply = client_.send(call, stop);
      if (reply.ok() || stop.stop_requested()) return;
      log::warn("cannot save the settings in force",
                {{"path", copy_path_}, {"error", reply.error()}});
      // In short naps, so that a newer copy does not wait behind this one.
      for (Duration left = backoff(failures, 1s, 5min); left > 0s && turn == saves_; left -= 1s) {
        if (!sleep_for(1s, stop)) return;
      }
    }
  });
}

}  // namespace weft
