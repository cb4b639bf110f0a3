#include "base/json_writer.h"

namespace weft {

std::string to_text(const JsonValue& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, JsonValue::error_handler_t::replace);
}

}  // namespace weft
