#include "base/json.h"

#include <simdjson.h>

#include <new>
#include <type_traits>

#include "base/errors.h"
#include "base/text.h"

namespace weft {

namespace dom = simdjson::dom;

struct Json::Access {
  static_assert(sizeof(dom::element) <= sizeof(element_) &&
                alignof(dom::element) <= alignof(void*));
  static_assert(std::is_trivially_copyable_v<dom::element>, "a Json is copied with its storage");

  static Json wrap(dom::element element, std::string_view key) {
    Json json;
    new (json.element_.data()) dom::element(element);
    json.key_ = key;
    json.present_ = !element.is_null();
    return json;
  }

  static dom::element element(const Json& json) {
    return *std::launder(reinterpret_cast<const dom::element*>(json.element_.data()));
  }

  template <typename T>
  static T as(const Json& json, std::string_view wanted) {
    T value{};
    if (element(json).get(value) != simdjson::SUCCESS) {
      throw BadInput("{}: expected {}, found {}", json.key_.empty() ? "JSON" : quote(json.key_),
                     wanted, printable(clip(json.dump(), 40)));
    }
    return value;
  }
};

bool Json::is_object() const { return present_ && Access::element(*this).is_object(); }
bool Json::is_text() const { return present_ && Access::element(*this).is_string(); }

Json Json::operator[](std::string_view key) const {
  if (!present_) return {};
  for (const auto member : Access::as<dom::object>(*this, "an object")) {
    if (member.key == key) return Access::wrap(member.value, member.key);
  }
  return {};
}

std::vector<Json> Json::items() const {
  std::vector<Json> out;
  if (!present_) return out;
  for (const auto item : Access::as<dom::array>(*this, "a list")) {
    out.push_back(Access::wrap(item, key_));
  }
  return out;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  std::vector<std::pair<std::string_view, Json>> out;
  if (!present_) return out;
  for (const auto member : Access::as<dom::object>(*this, "an object")) {
    out.emplace_back(member.key, Access::wrap(member.value, member.key));
  }
  return out;
}

std::string_view Json::text() const {
  return present_ ? Access::as<std::string_view>(*this, "a string") : "";
}

std::vector<std::string> Json::strings() const {
  std::vector<std::string> out;
  if (!present_) return out;
  const auto list = Access::as<dom::array>(*this, "a list");
  out.reserve(list.size());
  for (const auto item : list) out.emplace_back(Access::wrap(item, key_).text());
  return out;
}

std::int64_t Json::integer(std::int64_t fallback) const {
  return present_ ? Access::as<std::int64_t>(*this, "a whole number") : fallback;
}

double Json::number(double fallback) const {
  return present_ ? Access::as<double>(*this, "a number") : fallback;
}

bool Json::flag(bool fallback) const {
  return present_ ? Access::as<bool>(*this, "true or false") : fallback;
}

std::string Json::dump() const {
  return present_ ? simdjson::minify(Access::element(*this)) : "null";
}

JsonDocument::JsonDocument(std::string_view text) {
  dom::parser parser;
  const auto document = std::make_shared<dom::document>();
  dom::element root;
  auto error = text.empty() ? simdjson::EMPTY : parser.allocate(text.size(), kMaxDepth);
  if (error == simdjson::SUCCESS) {
    error = parser.parse_into_document(*document, text.data(), text.size()).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) {
    throw BadInput("not valid JSON: it is nested deeper than the limit of {}", kMaxDepth);
  }
  if (error != simdjson::SUCCESS) {
    throw BadInput("not valid JSON: {}", simdjson::error_message(error));
  }
  storage_ = document;
  root_ = Json::Access::wrap(root, "");
}

}  // namespace weft
