#include "codec/yaml_json.h"

#include <limits>

#include "base/json_writer.h"
#include "base/text.h"
#include "codec/yaml_entry.h"

namespace weft {
namespace {

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

class Converter {
 public:
  JsonValue convert(const Entry& entry, int depth = 0) {
    // Aliases can make a small file stand for a vast one.
    bytes_ += 8 + entry.key.size() + entry.value.Scalar().size();
    if (bytes_ > kMaxBytes) entry.refuse("with its aliases written out, the file is over 16 MiB");
    if (depth > kMaxDepth) entry.refuse("nested more than 64 deep");
    if (entry.value.IsScalar()) return convert_scalar(entry.value);
    JsonValue out;
    if (entry.value.IsSequence()) {
      out = JsonValue::array();
      for (const Entry& item : entry.items(kAny)) out.push_back(convert(item, depth + 1));
    } else if (entry.value.IsMap()) {
      if (entry.value.size() > kMaxKeys) entry.refuse("it has more than 4,096 keys");
      out = JsonValue::object();
      for (const Entry& member : entry.members()) out[member.key] = convert(member, depth + 1);
    }
    return out;
  }

 private:
  static constexpr std::size_t kMaxBytes = 16U << 20;
  static constexpr std::size_t kMaxKeys = 4096;
  static constexpr int kMaxDepth = 64;

  // Fractions stay text, which is how quantities are read anyway.
  static JsonValue convert_scalar(const YAML::Node& node) {
    const std::string& text = node.Scalar();
    if (node.Tag() != "?") return text;
    if (const auto number = parse_integer(text)) return *number;
    if (equal_ignoring_case(text, "true")) return true;
    return equal_ignoring_case(text, "false") ? JsonValue(false) : JsonValue(text);
  }

  std::size_t bytes_ = 0;
};

}  // namespace

std::vector<ManifestObject> read_manifest_objects(std::string_view bytes) {
  std::vector<ManifestObject> objects;
  Converter converter;
  for (const Entry& root : parse_yaml(bytes)) {
    std::vector<Entry> entries = {root};
    for (const Entry& member : root.members()) {
      if (member.key == "items") entries = member.items(kAny);
    }
    for (const Entry& entry : entries) {
      if (!entry.value.IsNull()) {
        objects.push_back({JsonDocument(to_text(converter.convert(entry))), entry.line});
      }
    }
  }
  return objects;
}

}  // namespace weft
