#include "codec/settings/settings.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/settings/expedited.h"
#include "codec/settings/quota_settings.h"
#include "codec/settings/window_settings.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr std::string_view kFormatVersion = "1";
constexpr std::size_t kMaxProfiles = 256;
constexpr std::size_t kMaxLevels = 16;

constexpr auto kTopKeys = std::to_array<std::string_view>({"version",       "nodeSelector",
                                                           "profiles",      "levels",
                                                           "restartHold",   "evictions",
                                                           "unmatched",     "queues",
                                                           "power",         "models",
                                                           "usageHalfLife", "reservationTimeout",
                                                           "maxWait",       "reservationHorizon",
                                                           "recut",         "brokenGangs",
                                                           "startTimeout",  "windows",
                                                           "expedited",     "autoscaler"});
constexpr std::size_t kFirstQuotaKey = 6;
constexpr auto kLevelKeys = std::to_array<std::string_view>({"name", "label"});
constexpr auto kProfileKeys = std::to_array<std::string_view>({"nodeSelector", "topology"});

Profile read_profile(const Entry& item) {
  Profile profile;
  for (const Entry& entry : item.members(kProfileKeys)) {
    if (entry.key == "nodeSelector") {
      merge_labels(entry, profile.selector);
      continue;
    }
    if (!entry.value.IsScalar()) {
      entry.refuse("expected text: write `topology: |` and indent it below");
    }
    try {
      profile.topology = std::make_shared<Topology>(read_topology(entry.text()));
    } catch (const BadInput& error) {
      entry.refuse(fmt::format("in its text, {}", error.what()));
    }
  }
  if (!profile.topology) item.refuse("a profile needs a topology");
  return profile;
}

std::vector<Level> read_levels(const Entry& list) {
  std::vector<Level> levels;
  for (const Entry& item : list.items(kMaxLevels)) {
    Level level;
    for (const Entry& entry : item.members(kLevelKeys)) {
      (entry.key == "name" ? level.name : level.label) = entry.text();
    }
    if (level.label.empty()) item.refuse("a level needs a label");
    if (level.name.empty()) level.name = level.label;
    if (std::ranges::any_of(levels, [&](const Level& other) {
          return other.answers_to(level.name) || other.label == level.label;
        })) {
      item.refuse(fmt::format("{} or its label is given twice", quote(level.name)));
    }
    levels.push_back(std::move(level));
  }
  return levels;
}

MigPool read_mig_pool(const Entry& item) {
  constexpr auto kKeys = std::to_array<std::string_view>({"nodeSelector", "cooldown"});
  MigPool pool;
  for (const Entry& entry : item.members(kKeys)) {
    if (entry.key == "cooldown") pool.cooldown = entry.duration();
    if (entry.key == "nodeSelector") merge_labels(entry, pool.selector);
  }
  return pool;
}

AutoscalerSettings read_autoscaler(const Entry& map) {
  constexpr auto kKeys = std::to_array<std::string_view>({"enabled", "provisioningClassName"});
  AutoscalerSettings autoscaler;
  for (const Entry& entry : map.members(kKeys)) {
    if (entry.key == "enabled") {
      autoscaler.is_enabled = entry.flag();
      continue;
    }
    autoscaler.provisioning_class = entry.text();
    if (autoscaler.provisioning_class.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") !=
        std::string::npos) {
      entry.refuse("expected a name such as best-effort-atomic-scale-up.autoscaling.x-k8s.io");
    }
  }
  return autoscaler;
}

template <typename T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

void read_entry(const Entry& entry, SettingsPart& part) {
  if (entry.key == "version") {
    if (entry.text() != kFormatVersion) {
      entry.refuse(fmt::format("this weft reads version {}", kFormatVersion));
    }
  } else if (entry.key == "nodeSelector") {
    merge_labels(entry, part.node_selector);
  } else if (entry.key == "profiles") {
    for (const Entry& item : entry.items(kMaxProfiles)) part.profiles.push_back(read_profile(item));
  } else if (entry.key == "levels") {
    part.levels = read_levels(entry);
  } else if (entry.key == "restartHold") {
    part.restart_hold = entry.duration();
  } else if (entry.key == "evictions") {
    part.evictions = entry.flag();
  } else if (entry.key == "brokenGangs") {
    part.restarts_broken_gangs = entry.choice({"restart", "keep"}) == "restart";
  } else if (entry.key == "startTimeout") {
    part.start_timeout = entry.duration();
  } else if (entry.key == "autoscaler") {
    part.autoscaler = read_autoscaler(entry);
  } else if (entry.key == "unmatched") {
    part.refuses_unmatched = entry.choice({"default", "refuse"}) == "refuse";
  } else if (entry.key == "power") {
    append(part.power, read_power(entry));
  } else if (entry.key == "models") {
    append(part.models, read_models(entry));
  } else if (entry.key == "recut") {
    for (const Entry& item : entry.items(kMaxProfiles)) {
      part.mig_pools.push_back(read_mig_pool(item));
    }
  } else if (entry.key == "expedited") {
    append(part.expedited, read_expedited(entry));
  } else if (entry.key == "usageHalfLife") {
    part.usage_half_life = entry.duration();
  } else if (entry.key == "maxWait") {
    part.max_wait = entry.duration();
  } else if (entry.key == "reservationHorizon") {
    part.reservation_horizon = entry.duration();
  } else {
    part.reservation_timeout = entry.duration();
  }
}

}  // namespace

bool is_settings_key(std::string_view key) { return std::ranges::count(kTopKeys, key) > 0; }

std::optional<SettingsSource> decode_settings_source(Json config_map) {
  const Json metadata = config_map["metadata"];
  if (!metadata["labels"][keys::kConfig]) return std::nullopt;
  SettingsSource source{
      {metadata["namespace"].string(), metadata["name"].string(), metadata["uid"].string()}};
  for (const auto& [key, text] : config_map["data"].members()) {
    source.documents.emplace(key, text.text());
  }
  // kubectl puts a file that is not UTF-8 in binaryData.
  for (const auto& [key, base64] : config_map["binaryData"].members()) {
    source.documents.emplace(key, decode_text(decode_base64(base64.text())));
  }
  return source;
}

void SettingsReader::attempt(const std::string& place, const std::function<void()>& step) {
  if (errors.size() >= kMaxErrors) return;
  try {
    step();
  } catch (const BadInput& error) {
    errors.push_back(fmt::format("{}: {}", place, error.what()));
  }
}

std::vector<Entry> SettingsReader::parse(std::string_view text, const std::string& place) {
  std::vector<Entry> documents;
  attempt(place,
          [&] { documents = parse_yaml(without_code_fence(normalize_text(text)), allowance_); });
  return documents;
}

void SettingsReader::read(const Entry& root, const std::string& place, SettingsPart& part) {
  const auto read_member = [&](const Entry& entry) {
    entry.require_key_among(kTopKeys);
    const bool is_of_quotas =
        std::ranges::count(std::span(kTopKeys).subspan(kFirstQuotaKey), entry.key) > 0;
    if (is_of_quotas && quota_keys_ == QuotaKeys::skip) return;
    if (entry.key == "queues") {
      for (const Entry& item : entry.items(QueueTree::kMaxQueues)) {
        attempt(place, [&] { part.queues.push_back(read_queue(item, place)); });
      }
    } else if (entry.key == "windows") {
      for (const Entry& item : entry.items(kMaxWindows)) {
        attempt(place, [&] { part.windows.push_back(read_window(item, place)); });
      }
    } else {
      read_entry(entry, part);
    }
  };
  attempt(place, [&] {
    for (const Entry& entry : root.members()) attempt(place, [&] { read_member(entry); });
  });
}

SettingsPart SettingsReader::read(const SettingsSource& source) {
  SettingsPart part{.source = source.ref};
  for (const auto& [key, text] : source.documents) {
    const std::string place = fmt::format("ConfigMap {}: key {}{}", source.ref.name, quote(key),
                                          source.places.contains(key) ? source.places.at(key) : "");
    for (const Entry& root : parse(text, place)) read(root, place, part);
  }
  return part;
}

SettingsPart read_settings(const SettingsSource& source, QuotaKeys quota_keys) {
  SettingsReader reader(quota_keys);
  SettingsPart part = reader.read(source);
  if (!reader.errors.empty()) throw BadInput("{}", reader.errors.front());
  return part;
}

Settings merge_settings(std::span<const SettingsPart* const> parts) {
  Settings settings;
  std::vector<QueueSpec> queues;
  bool refuses_unmatched = false;
  for (const SettingsPart* part : parts) {
    for (const auto& [key, value] : part->node_selector) settings.node_selector[key] = value;
    append(settings.profiles, part->profiles);
    if (settings.profiles.size() > kMaxProfiles) {
      throw BadInput("{}: profiles: the limit is {} in all", part->source.name, kMaxProfiles);
    }
    settings.levels = part->levels.value_or(settings.levels);
    settings.restart_hold = part->restart_hold.value_or(settings.restart_hold);
    settings.evictions = part->evictions.value_or(settings.evictions);
    settings.restarts_broken_gangs =
        part->restarts_broken_gangs.value_or(settings.restarts_broken_gangs);
    settings.autoscaler = part->autoscaler.value_or(settings.autoscaler);
    if (part->start_timeout) {
      settings.start_timeout = *part->start_timeout > 0s ? part->start_timeout : std::nullopt;
    }
    settings.usage_half_life = part->usage_half_life.value_or(settings.usage_half_life);
    settings.reservation_timeout = part->reservation_timeout.value_or(settings.reservation_timeout);
    settings.max_wait = part->max_wait.value_or(settings.max_wait);
    settings.reservation_horizon = part->reservation_horizon.value_or(settings.reservation_horizon);
    refuses_unmatched = part->refuses_unmatched.value_or(refuses_unmatched);
    if (queues.empty()) settings.queues_source = part->source;
    if (settings.power.empty()) settings.power_source = part->source;
    append(queues, part->queues);
    append(settings.power, part->power);
    append(settings.models, part->models);
    append(settings.mig_pools, part->mig_pools);
    append(settings.expedited, part->expedited);
    for (const Window& window : part->windows) {
      settings.windows.emplace_back(window).source = part->source;
    }
  }
  settings.queues = std::make_shared<QueueTree>(std::move(queues), refuses_unmatched);
  check_windows(settings.windows, *settings.queues);
  return settings;
}

}  // namespace weft
