// Merges the settings of several ConfigMaps or files, and says what the merge has lost.
#pragma once

#include "codec/settings/settings.h"

namespace weft {

// A value that a later document can replace: that of a key that is not merged by appending, or of
// one label in `nodeSelector`.
struct SingleValue {
  std::string key;
  std::string value;  // In a form that does not depend on how the YAML is laid out.
  std::string place;  // Its document and line.
};

// A valid part of the settings, with its single values in the order in which they apply.
struct StatedPart {
  SettingsPart part;
  std::vector<SingleValue> values;
};

// Both are for documents that have been read without an error.
std::vector<SingleValue> list_single_values(const Entry& root, const std::string& place);
std::vector<SingleValue> list_single_values(const SettingsSource& source);

// Like `merge_settings`, but it also fills in `Settings::sources`.
Settings merge_with_sources(std::span<const StatedPart* const> parts);

// A value that has no effect, because a later document gives another.
struct ReplacedValue {
  ObjectRef loser;
  ObjectRef winner;
  std::string text;
};
std::vector<ReplacedValue> find_replaced_values(std::span<const StatedPart* const> parts);

}  // namespace weft
