#include "server/sync/settings_store.h"

#include "base/clock.h"

namespace weft {

SettingsStore::SettingsStore(kube::Client& client, Metrics& metrics, const Installation& names,
                             std::function<void(AcceptedSettings::Outcome)> apply)
    : store_(client, metrics, names.ns, "settings"),
      copy_name_(names.accepted_settings()),
      apply_(std::move(apply)),
      accepted_(names.ns),
      saved_(accepted_.save(copy_name_)),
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

void SettingsStore::upsert(Json config_map) {
  const Json metadata = config_map["metadata"];
  if (metadata["name"].text() == copy_name_) {
    if (listed_) return;
    accepted_.restore(config_map);
    saved_ = accepted_.save(copy_name_);
  } else if (auto source = decode_settings_source(config_map)) {
    accepted_.upsert(*std::move(source));
    settle();
  } else if (accepted_.remove(metadata["name"].string(), metadata["uid"].string())) {
    settle();  // The ConfigMap's settings label was removed.
  }
}

void SettingsStore::remove(const kube::ObjectId& id) {
  if (id.name == copy_name_) {
    saved_ = blank_;
    save();
  } else if (accepted_.remove(id.name, id.uid)) {
    settle();
  }
}

void SettingsStore::settle() {
  if (!listed_) return;
  apply_(accepted_.settle());
  save();
}

void SettingsStore::save() {
  std::string copy = accepted_.save(copy_name_);
  if (copy == saved_) return;
  saved_ = copy;
  saver_.submit([this, copy = std::move(copy), generation = ++saves_](const std::stop_token& stop) {
    for (int failures = 0; generation == saves_; ++failures) {
      if (store_.save(copy_name_, copy, 30s, stop)) return;
      // Sleep in short steps, so that a newer copy does not wait for this one's backoff.
      for (Duration left = backoff(failures, 1s, 5min); left > 0s && generation == saves_;
           left -= 1s) {
        if (!sleep_for(1s, stop)) return;
      }
    }
  });
}

}  // namespace weft
