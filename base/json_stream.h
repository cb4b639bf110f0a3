// Writes JSON from front to back with RapidJSON, for output that is too large to build as a tree or
// that includes values which are JSON already. Use base/json_writer.h for everything else. Include
// this from source files only.
#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <string_view>

namespace weft {

// In an object, keys and values are written in turn, and a key is written like any other string.
class JsonStream {
 public:
  void object(const auto& write_members) {
    writer_.StartObject();
    write_members();
    writer_.EndObject();
  }
  void array(const auto& write_items) {
    writer_.StartArray();
    write_items();
    writer_.EndArray();
  }

  // `text` must be valid UTF-8, as all text that was read from JSON is.
  JsonStream& string(std::string_view text) {
    writer_.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
    return *this;
  }
  // One whole value or key that is JSON already.
  JsonStream& encoded(std::string_view json) {
    // RawValue adds the comma or colon. It would copy the value a byte at a time, which is slow.
    writer_.RawValue("", 0, rapidjson::kStringType);
    json.copy(buffer_.Push(json.size()), json.size());
    return *this;
  }

  std::string_view text() const { return {buffer_.GetString(), buffer_.GetSize()}; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace weft
