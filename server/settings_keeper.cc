#include "server/settings_keeper.h"

#include "base/clock.h"

namespace weft {

SettingsKeeper::SettingsKeeper(kube::Client& client, Metrics& metrics, const Installation& names,
                               std::function<void(SettingsBook::Outcome)> apply)
    : store_(client, metrics, names.ns, "settings"),
      copy_name_(names.accepted_settings()),
      apply_(std::move(apply)),
      book_(names.ns),
      saved_(book_.save(copy_name_)),
      blank_(saved_),
      watcher_(
          client, names.config_maps(),
          {.upsert = [this](Json object) { upsert(object); },
           .remove = [this](const kube::ObjectId& id) { remove(id); },
           .listed =
               [this] {
                 listed_ = true;
                 settle();
               },
           .failed = [&metrics, names] { metrics.record_watch_failure(names.config_maps()); }}) {}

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
  saver_.submit([this, copy = std::move(copy), turn = ++saves_](const std::stop_token& stop) {
    for (int failures = 0; turn == saves_; ++failures) {
      if (store_.save(copy_name_, copy, 30s, stop)) return;
      // In short naps, so that a newer copy does not wait behind this one.
      for (Duration left = backoff(failures, 1s, 5min); left > 0s && turn == saves_; left -= 1s) {
        if (!sleep_for(1s, stop)) return;
      }
    }
  });
}

}  // namespace weft
