// Which version of each settings ConfigMap is in force: the newest that is good, and that agrees
// with the others. A bad edit leaves its ConfigMap's last good version standing and does not hold
// up the others. A deletion is an edit like any other, so one that would leave a queue without its
// parent is refused too. The versions in force can be saved and restored, so that all this holds
// across a restart.
#pragma once

#include <set>

#include "codec/settings/settings.h"
#include "placement/model/effects.h"

namespace weft {

class AcceptedSettings {
 public:
  explicit AcceptedSettings(std::string ns) : ns_(std::move(ns)) {}

  void upsert(SettingsSource source);
  // False if that ConfigMap held no settings.
  bool remove(const std::string& name, const std::string& uid);

  struct Outcome {
    Settings settings;
    bool all_valid = true;
    std::vector<Event> events;  // Those that the last call did not give.
  };
  Outcome settle();

  // A ConfigMap called `name` that holds the versions in force; and its reader, which throws
  // BadInput.
  std::string save(const std::string& name) const;
  void restore(Json config_map);

 private:
  struct Version {
    SettingsSource source;
    SettingsPart part;
    std::string error;  // Why it cannot be read.
  };
  using Versions = std::map<std::string, std::shared_ptr<const Version>>;  // By name.

  static std::shared_ptr<const Version> read(SettingsSource source, QuotaKeys quota_keys);
  static Settings merge(const Versions& versions);
  // Returns why not, if the edits are not accepted.
  std::string accept(const std::set<std::string>& edited);
  std::map<std::string, std::string> accept_what_is_good();

  std::string ns_;
  Versions newest_;
  Versions in_force_;
  std::set<std::string> told_;
};

}  // namespace weft
