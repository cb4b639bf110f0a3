#include "placement/model/window.h"

#include <fmt/core.h>

#include "base/text.h"

namespace weft {

std::string Window::remark(std::string_view text) const {
  return fmt::format("{}: window {}: {}", place, quote(name), text);
}

std::string Window::describe() const {
  return fmt::format("{} {}, from {} until {}", is_booking() ? "booking" : "maintenance window",
                     name, format_seconds(from), format_seconds(until));
}

}  // namespace weft
