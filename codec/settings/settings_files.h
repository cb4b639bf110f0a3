// Reads settings from files, which hold either plain settings or ConfigMaps among other manifests.
#pragma once

#include "codec/settings/settings.h"

namespace weft {

class SettingsFiles {
 public:
  static constexpr std::size_t kMaxBytes = 4U << 20;

  void add(const std::string& name, std::string_view text);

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

  std::multimap<std::string, SettingsPart> parts_;  // By the ConfigMap's name, or the file's.
  SettingsReader reader_;
  std::vector<std::string> warnings_;
};

}  // namespace weft
