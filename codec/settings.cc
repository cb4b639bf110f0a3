#include "codec/settings.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/duration.h"
#include "base/errors.h"
#include "base/text.h"
#include "codec/keys.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr std::string_view kFormatVersion = "1";
constexpr std::size_t kMaxProfiles = 256;
constexpr std::size_t kMaxLevels = 16;

// Those after `evictions` are reserved names that have no effect.
constexpr auto kTopKeys = std::to_array<std::string_view>(
    {"version", "nodeSelector", "profiles", "levels", "restartHold", "evictions", "unmatched",
     "queues", "power", "models", "usageHalfLife", "reservationTimeout"});
constexpr auto kLevelKeys = std::to_array<std::string_view>({"name", "label"});
constexpr auto kProfileKeys = std::to_array<std::string_view>({"nodeSelector", "topology"});

// A value with the key that it stands under, which is the line to name when it is wrong.
struct Entry {
  std::string key;
  int line = 0;
  YAML::Node value;

  [[noreturn]] void refuse(std::string_view why) const {
    throw BadInput("line {}: {}{}{}", line, printable(clip(key, 64)), key.empty() ? "" : ": ", why);
  }

  std::string text() const {
    if (!value.IsScalar()) refuse("expected text");
    return value.Scalar();
  }

  bool flag() const {
    bool answer = false;
    if (!YAML::convert<bool>::decode(value, answer)) refuse("expected true or false");
    return answer;
  }

  Duration duration() const {
    const std::string written = text();
    try {
      return parse_duration(written);
    } catch (const BadInput& error) {
      refuse(error.what());
    }
  }

  std::vector<Entry> items() const {
    if (!value.IsNull() && !value.IsSequence()) refuse("expected a list");
    std::vector<Entry> out;
    for (const YAML::Node& item : value) out.push_back({key, item.Mark().line + 1, item});
    return out;
  }

  // With `known` empty, any key will do.
  std::vector<Entry> members(std::span<const std::string_view> known = {}) const {
    if (!value.IsNull() && !value.IsMap()) {
      refuse("expected keys with values, such as `key: value`");
    }
    std::vector<Entry> out;
    std::set<std::string> seen;
    for (const auto& member : value) {
      const Entry& entry = out.emplace_back(
          Entry{member.first.Scalar(), member.first.Mark().line + 1, member.second});
      if (!seen.insert(entry.key).second) entry.refuse("given twice");
      if (!known.empty() && std::ranges::count(known, entry.key) == 0) {
        entry.refuse("unknown key; " + suggest(entry.key, known));
      }
    }
    return out;
  }
};

void merge_labels(const Entry& selector, Labels& labels) {
  for (const Entry& label : selector.members()) {
    if (label.key == "matchLabels" || label.key == "matchExpressions") {
      label.refuse("give the labels directly, as in a pod's nodeSelector");
    }
    labels[label.key] = label.text();
  }
}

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
  for (const Entry& item : list.items()) {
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
    if (levels.size() == kMaxLevels) item.refuse(fmt::format("the limit is {} levels", kMaxLevels));
    levels.push_back(std::move(level));
  }
  return levels;
}

void merge_profiles(const Entry& list, std::vector<Profile>& profiles) {
  for (const Entry& item : list.items()) {
    if (profiles.size() == kMaxProfiles) {
      item.refuse(fmt::format("the limit is {} profiles", kMaxProfiles));
    }
    profiles.push_back(read_profile(item));
  }
}

std::vector<YAML::Node> parse_yaml(const std::string& text) {
  try {
    return YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto at = static_cast<std::size_t>(std::max(error.mark.line, 0));
    const std::string_view line = at < lines.size() ? lines[at] : "";
    std::string_view hint;
    if (line.starts_with('\t')) hint = "; indent with spaces, not tabs";
    if (line.find("GPU0") != std::string_view::npos) {
      hint =
          "; a pasted matrix needs a first line that is indented no deeper than its rows, such as "
          "the command";
    }
    throw BadInput("line {}: not valid YAML: {}{}", at + 1, printable(error.msg), hint);
  }
}

}  // namespace

std::optional<SettingsSource> decode_settings_source(Json config_map) {
  const Json metadata = config_map["metadata"];
  if (!metadata["labels"][keys::kConfig]) return std::nullopt;
  SettingsSource source{.name = metadata["name"].string(), .uid = metadata["uid"].string()};
  for (const auto& [key, text] : config_map["data"].members()) {
    source.documents.emplace(key, text.text());
  }
  // Where kubectl puts a file that is not UTF-8.
  for (const auto& [key, base64] : config_map["binaryData"].members()) {
    const std::vector<unsigned char> bytes = YAML::DecodeBase64(base64.string());
    source.documents.emplace(key, normalize_text(std::string(bytes.begin(), bytes.end())));
  }
  return source;
}

std::vector<std::string> merge_settings(std::string_view document, Settings& settings) {
  std::vector<std::string> warnings;
  for (const YAML::Node& root : parse_yaml(normalize_text(document))) {
    for (const Entry& entry : Entry{"", root.Mark().line + 1, root}.members(kTopKeys)) {
      if (entry.key == "version") {
        if (entry.text() != kFormatVersion) {
          entry.refuse(fmt::format("this weft reads version {}", kFormatVersion));
        }
      } else if (entry.key == "nodeSelector") {
        merge_labels(entry, settings.node_selector);
      } else if (entry.key == "profiles") {
        merge_profiles(entry, settings.profiles);
      } else if (entry.key == "levels") {
        settings.levels = read_levels(entry);
      } else if (entry.key == "restartHold") {
        settings.restart_hold = entry.duration();
      } else if (entry.key == "evictions") {
        settings.evictions = entry.flag();
      } else {
        warnings.push_back(fmt::format("line {}: {} has no effect in this version of weft",
                                       entry.line, entry.key));
      }
    }
  }
  return warnings;
}

}  // namespace weft
