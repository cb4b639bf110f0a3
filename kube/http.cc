#include "kube/http.h"

#include <absl/strings/str_replace.h>
#include <curl/curl.h>

#include <memory>
#include <new>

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
  if (text.empty()) return "";  // libcurl takes a length of 0 to mean "up to the first zero byte".
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  // As a segment of a path, "." or ".." would name another resource.
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  return only_dots ? absl::StrReplaceAll(escaped.get(), {{".", "%2E"}}) : escaped.get();
}

std::string object_path(std::string_view ns, std::string_view resource, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/{}/{}", escape(ns), resource, escape(name));
}

}  // namespace weft::kube
