// Settings: YAML documents, kept as the keys of ConfigMaps. Each ConfigMap is read by itself, and
// then all are merged and checked together. Both steps throw BadInput, naming the place.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "placement/settings.h"

namespace weft {

struct Entry;

// By key.
using Documents = std::map<std::string, std::string>;

struct SettingsSource {
  ObjectRef ref;
  Documents documents;
  std::map<std::string, std::string> places;  // For refusals: where in a file each key is.
};

// Nothing for a ConfigMap without weft's label.
std::optional<SettingsSource> decode_settings_source(Json config_map);

// What one source says.
struct SettingsPart {
  ObjectRef source;
  Labels node_selector;
  std::vector<Profile> profiles;
  std::optional<std::vector<Level>> levels;
  std::optional<Duration> restart_hold;
  std::optional<bool> evictions;
  std::optional<bool> refuses_unmatched;
  std::optional<Duration> usage_half_life;
  std::optional<Duration> reservation_timeout;
  std::vector<QueueSpec> queues;
  std::vector<PowerBudget> power;
  std::vector<Model> models;
  std::vector<RecutPool> recut;
};

// Settings that were accepted before weft had quotas may hold anything under those keys.
enum class QuotaKeys : std::uint8_t { read, skip };

SettingsPart read_settings(const SettingsSource& source, QuotaKeys quota_keys = QuotaKeys::read);

// Adds one YAML document to `part`. `document` says where it is from.
void read_settings(const Entry& root, const std::string& document, SettingsPart& part,
                   QuotaKeys quota_keys = QuotaKeys::read);

// Later parts win.
Settings merge_settings(std::span<const SettingsPart* const> parts);

}  // namespace weft
