#include "kube/http.h"

#include <cctype>

#include "base/errors.h"
#include "base/json.h"
#include "base/text.h"

namespace weft::kube {

bool Reply::is_throttled() const {
  return status == 429 && body.find(R"("DisruptionBudget")") == std::string::npos;
}

std::string Reply::error() const {
  if (status == 0) return failure;
  std::string message;
  try {
    const JsonDocument document(body);
    message = document.root()["message"].text();
  } catch (const BadInput&) {
    message = trim(body);  // Throttling and proxies answer in plain text.
  }
  return fmt::format("HTTP {}: {}", status, clip(message, 500));
}

std::string escape(std::string_view text) {
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool safe = std::isalnum(byte) != 0 || c == '-' || c == '_' || (c == '.' && !only_dots);
    out += safe ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return out;
}

std::string object_path(std::string_view ns, std::string_view resource, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/{}/{}", escape(ns), resource, escape(name));
}

}  // namespace weft::kube
