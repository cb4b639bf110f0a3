#include "tests/compatibility/lines.h"

#include <fmt/core.h>

namespace weft::compatibility {

Lines values_of(const JsonValue& value, const std::string& prefix) {
  if (value.is_string() && value.get<std::string>().starts_with("{\"")) {
    return values_of(JsonValue::parse(value.get<std::string>()), prefix);
  }
  if (!value.is_structured()) return {fmt::format("{} = {}", prefix, to_text(value))};
  Lines lines;
  for (const auto& each : value.items()) {
    const std::string step = value.is_array() ? '[' + each.key() + ']' : '.' + each.key();
    lines.merge(values_of(each.value(), prefix + step));
  }
  return lines;
}

Lines fields_of(const JsonValue& value, const std::string& prefix) {
  Lines lines = {fmt::format("{} = {}", prefix, value.type_name())};
  if (!value.is_structured()) return lines;
  for (const auto& each : value.items()) {
    lines.merge(fields_of(each.value(), prefix + (value.is_array() ? "[]" : '.' + each.key())));
  }
  return lines;
}

}  // namespace weft::compatibility
