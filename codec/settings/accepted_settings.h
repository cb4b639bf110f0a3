// Tracks which version of each settings ConfigMap is in effect: the newest one that is valid and
// consistent with the other ConfigMaps. After an invalid edit, that ConfigMap's last valid version
// stays in effect, and edits to the others are still applied. A deletion is treated as an edit, so
// it is rejected if it would leave a queue without its parent. The versions in effect can be saved
// and restored, so that these rules hold across a restart.
#pragma once

#include <set>

#include "codec/settings/merging.h"
#include "placement/model/effects.h"

namespace weft {

class AcceptedSettings {
 public:
  explicit AcceptedSettings(std::string ns) : ns_(std::move(ns)) {}

  void upsert(SettingsSource source);
  // Returns false if that ConfigMap held no settings.
  bool remove(const std::string& name, const std::string& uid);

  struct Outcome {
    Settings settings;
    bool all_valid = true;
    std::vector<Event> events;  // Only the Events that the previous call did not report.
  };
  Outcome settle();
  std::vector<SettingsSource> list_in_force() const;

  // `save` returns a ConfigMap called `name` that holds the versions in effect. `restore` reads
  // that ConfigMap, and throws BadInput if it is invalid.
  std::string save(const std::string& name) const;
  void restore(Json config_map);

 private:
  struct Version {
    SettingsSource source;
    StatedPart stated;
    std::string error;  // Why this version is invalid, or empty.
  };
  using Versions = std::map<std::string, std::shared_ptr<const Version>>;  // By name.

  static std::shared_ptr<const Version> read(SettingsSource source, QuotaKeys quota_keys);
  static std::vector<const StatedPart*> list_parts(const Versions& versions);
  static Settings merge(const Versions& versions);
  // Applies the edits to these ConfigMaps. Returns the error if they are rejected, or else "".
  std::string accept(const std::set<std::string>& edited);
  std::map<std::string, std::string> accept_valid_edits();

  std::string ns_;
  Versions newest_;
  Versions in_force_;
  std::set<std::string> told_;
};

}  // namespace weft
