// Settings are YAML documents stored under the keys of ConfigMaps. Each ConfigMap is read by
// itself, and then all are merged and validated together. Both steps throw BadInput with the
// location of the error.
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

// The text under each key of a ConfigMap.
using Documents = std::map<std::string, std::string>;

struct SettingsSource {
  ObjectRef ref;
  Documents documents;
  std::map<std::string, std::string> places;  // Each key's file and line, for error messages.
};

// Whether a document of settings may have that key at its top.
bool is_settings_key(std::string_view key);

// Returns nullopt for a ConfigMap without weft's config label.
std::optional<SettingsSource> decode_settings_source(Json config_map);

// The settings from one ConfigMap or file, before they are merged.
struct SettingsPart {
  ObjectRef source;
  Labels node_selector;
  std::vector<Profile> profiles;
  std::optional<std::vector<Level>> levels;
  std::optional<Duration> restart_hold;
  std::optional<bool> evictions;
  std::optional<bool> restarts_broken_gangs;
  std::optional<Duration> start_timeout;
  std::optional<AutoscalerSettings> autoscaler;
  std::optional<bool> refuses_unmatched;
  std::optional<Duration> usage_half_life;
  std::optional<Duration> reservation_timeout;
  std::optional<Duration> max_wait;
  std::optional<Duration> reservation_horizon;
  std::vector<QueueSpec> queues;
  std::vector<PowerBudget> power;
  std::vector<Model> models;
  std::vector<MigPool> mig_pools;
  std::vector<Window> windows;
  std::vector<Expedited> expedited;
};

// Whether to read the quota keys. Settings accepted by a version of weft that had no quotas may
// hold anything under those keys.
enum class QuotaKeys : std::uint8_t { read, skip };

// Reads settings and continues after an error, so that one pass reports all the errors. A part that
// had any error is incomplete.
class SettingsReader {
 public:
  static constexpr std::size_t kMaxErrors = 100;

  explicit SettingsReader(QuotaKeys quota_keys = QuotaKeys::read) : quota_keys_(quota_keys) {}

  SettingsPart read(const SettingsSource& source);
  // Adds one YAML document to `part`. `place` says where it is from.
  void read(const Entry& root, const std::string& place, SettingsPart& part);
  std::vector<Entry> parse(std::string_view text, const std::string& place);
  // Runs `step`. If it throws BadInput, the message is added to `errors`.
  void attempt(const std::string& place, const std::function<void()>& step);

  std::vector<std::string> errors;

 private:
  QuotaKeys quota_keys_;
  YamlAllowance allowance_;
};

// Throws the first error.
SettingsPart read_settings(const SettingsSource& source, QuotaKeys quota_keys = QuotaKeys::read);

// Merges the parts. Where they set the same value, the later part takes precedence.
Settings merge_settings(std::span<const SettingsPart* const> parts);

}  // namespace weft
