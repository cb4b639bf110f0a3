// Settings: YAML documents, kept as the keys of ConfigMaps. Each ConfigMap is read by itself, and
// then all are merged and checked together. Both steps throw BadInput, naming the place.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "codec/yaml/limits.h"
#include "placement/model/settings.h"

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
  std::vector<MigPool> mig_pools;
};

// Settings that were accepted before weft had quotas may hold anything under those keys.
enum class QuotaKeys : std::uint8_t { read, skip };

// Goes on after an error, so that one reading shows them all. A part that had any is not whole.
class SettingsReader {
 public:
  static constexpr std::size_t kMaxErrors = 100;

  explicit SettingsReader(QuotaKeys quota_keys = QuotaKeys::read) : quota_keys_(quota_keys) {}

  SettingsPart read(const SettingsSource& source);
  // Adds one YAML document to `part`. `place` says where it is from.
  void read(const Entry& root, const std::string& place, SettingsPart& part);
  std::vector<Entry> parse(std::string_view text, const std::string& place);
  // Runs `step`, and notes its refusal.
  void attempt(const std::string& place, const std::function<void()>& step);

  std::vector<std::string> errors;

 private:
  QuotaKeys quota_keys_;
  YamlAllowance allowance_;
};

// Throws the first error.
SettingsPart read_settings(const SettingsSource& source, QuotaKeys quota_keys = QuotaKeys::read);

// Later parts win.
Settings merge_settings(std::span<const SettingsPart* const> parts);

}  // namespace weft
