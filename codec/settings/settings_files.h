// Reads settings from files, which hold plain settings, the chart's values, or ConfigMaps among
// other manifests.
#pragma once

#include <set>

#include "codec/settings/merging.h"
#include "codec/yaml/entry.h"

namespace weft {

class SettingsFiles {
 public:
  static constexpr std::size_t kMaxBytes = 4U << 20;

  void add(const std::string& name, std::string_view text);

  // Whether all that was added could be applied to a cluster as it is.
  bool has_only_config_maps() const {
    return parts_.size() == config_maps_.size() && helm_values_.empty();
  }
  bool has_config_map(const std::string& name) const { return config_maps_.contains(name); }
  // Adds a ConfigMap that is in force in a cluster. Call it after the files.
  void add_accepted(const SettingsSource& source);

  struct Report {
    std::vector<std::string> errors;
    std::vector<std::string> warnings;
    std::optional<Settings> settings;  // If there are no errors.
  };
  // Merges and validates the settings as the service would.
  Report check() const;

 private:
  void add_document(const std::string& file, const Entry& root);
  void add_config_map(const std::string& file, const Entry& object);
  void add_helm_values(const std::string& file, const Entry& root);

  std::multimap<std::string, StatedPart> parts_;  // By the ConfigMap's name, or the file's.
  std::set<std::string> config_maps_;
  // The `settings` of each values file, without the keys that a later one replaces.
  std::vector<std::pair<std::string, Entry>> helm_values_;
  SettingsReader reader_;
  std::vector<std::string> warnings_;
};

}  // namespace weft
