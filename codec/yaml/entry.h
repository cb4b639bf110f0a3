// A value in a YAML document that knows its key and line, and refuses in those terms.
#pragma once

#include <yaml-cpp/yaml.h>

#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/time.h"
#include "codec/yaml/limits.h"

namespace weft {

struct Entry {
  std::string key;
  int line = 0;
  YAML::Node value;

  [[noreturn]] void refuse(std::string_view why) const;

  void require_key_among(std::span<const std::string_view> known) const;
  std::string text() const;
  bool flag() const;
  Duration duration() const;
  Time time()
      const;  // A YAML timestamp. With no offset it is in UTC, and a date is its first moment.
  double number(double most) const;  // From 0.

  // What `parse` makes of its text, with any refusal put in its terms.
  auto read_with(const auto& parse) const {
    const std::string written = text();
    try {
      return parse(written);
    } catch (const BadInput& error) {
      refuse(error.what());
    }
  }

  std::vector<Entry> items(std::size_t most) const;
  // With `known` empty, any key will do.
  std::vector<Entry> members(std::span<const std::string_view> known = {}, int depth = 0) const;
};

// The documents of a file as it was saved, in UTF-8.
std::vector<Entry> parse_yaml(std::string_view saved, YamlAllowance& allowance);

}  // namespace weft
