// Settings: YAML documents, kept as the keys of ConfigMaps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "placement/settings.h"

namespace weft {

// By key.
using Documents = std::map<std::string, std::string>;

struct SettingsSource {
  std::string name;
  std::string uid;
  Documents documents;
};

// Nothing for a ConfigMap without weft's label.
std::optional<SettingsSource> decode_settings_source(Json config_map);

// Adds one document to `settings`, or throws BadInput naming the line. Returns warnings.
std::vector<std::string> merge_settings(std::string_view document, Settings& settings);

}  // namespace weft
