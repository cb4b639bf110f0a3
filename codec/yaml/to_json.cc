#include "codec/yaml/to_json.h"

#include <limits>

#include "base/json_writer.h"
#include "base/text.h"
#include "codec/yaml/entry.h"

namespace weft {
namespace {

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kMaxKeys = 4096;

// Decimal numbers stay strings, since quantities are parsed from strings anyway.
JsonValue convert_scalar(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  if (node.Tag() != "?") return text;
  if (const auto number = parse_integer(text)) return *number;
  if (equal_ignoring_case(text, "true")) return true;
  return equal_ignoring_case(text, "false") ? JsonValue(false) : JsonValue(text);
}

JsonValue convert(const Entry& entry) {
  if (entry.value.IsScalar()) return convert_scalar(entry.value);
  if (entry.value.IsSequence()) {
    JsonValue list = JsonValue::array();
    for (const Entry& item : entry.items(kAny)) list.push_back(convert(item));
    return list;
  }
  if (!entry.value.IsMap()) return {};
  const std::vector<Entry> members = entry.members();
  if (members.size() > kMaxKeys) entry.refuse(fmt::format("the limit is {} keys", kMaxKeys));
  // Append without a lookup: the keys are known to be unique, and lookups would take quadratic
  // time.
  JsonValue::object_t object;
  object.reserve(members.size());
  for (const Entry& member : members) object.emplace_back(member.key, convert(member));
  return object;
}

}  // namespace

std::vector<ManifestObject> read_manifest_objects(std::string_view text) {
  std::vector<ManifestObject> objects;
  YamlAllowance allowance;
  for (const Entry& root : parse_yaml(text, allowance)) {
    std::vector<Entry> entries = {root};
    for (const Entry& member : root.members()) {
      if (member.key == "items") entries = member.items(kAny);
    }
    for (const Entry& entry : entries) {
      if (!entry.value.IsNull()) {
        objects.push_back({JsonDocument(to_text(convert(entry))), entry.line});
      }
    }
  }
  return objects;
}

}  // namespace weft
