// Reading JSON. A missing or null value reads as empty, however deep the path that led to it; a
// value of the wrong type throws BadInput, naming its key. simdjson does the work, and stays out
// of this header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft {

// A view into a JsonDocument, which must outlive it and the text that it returns.
class Json {
 public:
  Json() = default;

  explicit operator bool() const { return present_; }
  bool is_object() const;
  bool is_text() const;

  Json operator[](std::string_view key) const;
  std::vector<Json> items() const;
  std::vector<std::pair<std::string_view, Json>> members() const;

  std::string_view text() const;
  std::string string() const { return std::string(text()); }
  std::vector<std::string> strings() const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  double number(double fallback = 0) const;
  bool flag(bool fallback = false) const;

  // This value as compact JSON.
  std::string dump() const;

 private:
  friend class JsonDocument;
  struct Access;

  // Storage in which json.cc constructs a simdjson::dom::element.
  alignas(void*) std::array<std::byte, 2 * sizeof(void*)> element_{};
  std::string_view key_;
  bool present_ = false;
};

class JsonDocument {
 public:
  static constexpr int kMaxDepth = 128;

  // Throws BadInput.
  explicit JsonDocument(std::string_view text);

  Json root() const& { return root_; }
  Json root() const&& = delete;

 private:
  std::shared_ptr<const void> storage_;
  Json root_;
};

}  // namespace weft
