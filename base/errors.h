// The one way that a reader refuses its input. The message is for the person who wrote the input,
// and each caller on the way out adds what it knows: the key, then the object, then the file.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace weft {

class BadInput : public std::runtime_error {
 public:
  template <typename... Args>
  explicit BadInput(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Runs `read`, and puts "context: " before the message of any refusal.
template <typename Read>
auto in_context(std::string_view context, const Read& read) {
  try {
    return read();
  } catch (const BadInput& error) {
    throw BadInput("{}: {}", context, error.what());
  }
}

}  // namespace weft
