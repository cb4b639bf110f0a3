// Which version of each settings ConfigMap is in force: the newest that is good. A bad edit leaves
// its ConfigMap's last good version standing and does not hold up the others. The versions in force
// can be saved and restored, so that this holds across a restart.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "codec/settings.h"
#include "placement/effects.h"

namespace weft {

class SettingsBook {
 public:
  explicit SettingsBook(std::string ns) : ns_(std::move(ns)) {}

  void upsert(SettingsSource source);
  // False if that ConfigMap held no settings.
  bool remove(const std::string& name, const std::string& uid);

  struct Outcome {
    Settings settings;
    bool all_valid = true;
    std::vector<Notice> notices;  // Those that the last call did not give.
  };
  Outcome settle();

  // A ConfigMap called `name` that holds the versions in force; and its reader, which throws
  // BadInput.
  std::string save(const std::string& name) const;
  void restore(Json config_map);

 private:
  std::string ns_;
  std::map<std::string, SettingsSource> newest_;
  std::map<std::string, Documents> in_force_;
  std::set<std::string> told_;
};

}  // namespace weft
