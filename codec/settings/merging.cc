#include "codec/settings/merging.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "codec/yaml/entry.h"

namespace weft {
namespace {

constexpr std::size_t kMostReplaced = 100;

std::string flatten(const Entry& entry) {
  if (entry.value.IsScalar()) return entry.text();
  std::vector<std::string> parts;
  if (entry.value.IsSequence()) {
    for (const Entry& item : entry.items(entry.value.size())) parts.push_back(flatten(item));
  } else {
    for (const Entry& each : entry.members()) parts.push_back(each.key + ": " + flatten(each));
    std::ranges::sort(parts);
  }
  return '{' + join(parts, ", ") + '}';
}

// Lists are merged by appending, except for the levels, whose order is their meaning.
bool is_single_valued(const Entry& entry) {
  return entry.key == "levels" || entry.value.IsScalar() || entry.value.IsMap();
}

}  // namespace

std::vector<SingleValue> list_single_values(const Entry& root, const std::string& place) {
  std::vector<SingleValue> values;
  const auto add = [&](std::string key, const Entry& entry) {
    values.push_back(
        {std::move(key), flatten(entry), fmt::format("{}: line {}", place, entry.line)});
  };
  for (const Entry& entry : root.members()) {
    if (entry.key == "nodeSelector") {
      for (const Entry& label : entry.members()) add("nodeSelector: " + quote(label.key), label);
    } else if (is_single_valued(entry)) {
      add(entry.key, entry);
    }
  }
  return values;
}

std::vector<SingleValue> list_single_values(const SettingsSource& source) {
  std::vector<SingleValue> values;
  SettingsReader reader;
  for (const auto& [key, text] : source.documents) {
    const std::string place = fmt::format("ConfigMap {}: key {}", source.ref.name, quote(key));
    for (const Entry& root : reader.parse(text, place)) {
      reader.attempt(place, [&] {
        std::ranges::move(list_single_values(root, place), std::back_inserter(values));
      });
    }
  }
  return values;
}

Settings merge_with_sources(std::span<const StatedPart* const> parts) {
  std::vector<const SettingsPart*> plain;
  plain.reserve(parts.size());
  for (const StatedPart* each : parts) plain.push_back(&each->part);
  Settings settings = merge_settings(plain);

  std::map<std::string_view, std::size_t> lengths;
  for (const SettingsPart* part : plain) {
    if (part->levels) settings.sources["levels"] = part->source;
    if (!part->node_selector.empty()) settings.sources["nodeSelector"] = part->source;
    for (const auto& [key, count] :
         {std::pair("profiles", part->profiles.size()), std::pair("recut", part->mig_pools.size()),
          std::pair("models", part->models.size())}) {
      for (std::size_t i = 0; i < count; ++i) {
        settings.sources[fmt::format("{}/{}", key, lengths[key]++)] = part->source;
      }
    }
  }
  return settings;
}

std::vector<ReplacedValue> find_replaced_values(std::span<const StatedPart* const> parts) {
  std::vector<ReplacedValue> replaced;
  std::map<std::string_view, std::pair<const SingleValue*, const ObjectRef*>> winners;
  for (const StatedPart* each : std::views::reverse(parts)) {
    for (const SingleValue& value : std::views::reverse(each->values)) {
      const auto [winner, source] =
          winners.try_emplace(value.key, &value, &each->part.source).first->second;
      if (winner->value == value.value || replaced.size() == kMostReplaced) continue;
      replaced.push_back({each->part.source, *source,
                          fmt::format("{}: {}: this has no effect, because it is replaced in {}",
                                      value.place, value.key, winner->place)});
    }
  }
  std::ranges::reverse(replaced);
  return replaced;
}

}  // namespace weft
