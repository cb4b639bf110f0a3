#include "codec/stored/envelope.h"

#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace weft {

JsonValue make_config_map(JsonValue metadata, JsonValue data) {
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata", std::move(metadata)},
          {"data", std::move(data)}};
}

void check_version(Json stored, std::string_view expected) {
  if (const std::string_view version = stored["version"].text(); version != expected) {
    throw BadInput("it has version {}, and this weft reads version {}", quote(version), expected);
  }
}

void check_version(Json stored, std::int64_t expected) {
  if (const std::int64_t version = stored["version"].integer(); version != expected) {
    throw BadInput("it has version {}, and this weft reads version {}", version, expected);
  }
}

}  // namespace weft
