// Debian builds Abseil with a string_view of its own, which does not convert to the standard one.
// base/text.h has the common string functions in standard types. Include this from source files
// only.
#pragma once

#include <absl/strings/string_view.h>

#include <string_view>

namespace weft {

// Never a null view, which absl::StrSplit would split into no parts rather than one empty part.
inline absl::string_view to_absl(std::string_view text) {
  return {text.empty() ? "" : text.data(), text.size()};
}

inline std::string_view from_absl(absl::string_view text) { return {text.data(), text.size()}; }

}  // namespace weft
