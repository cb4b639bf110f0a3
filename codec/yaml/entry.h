// A value in a YAML document, with its key and line number, which its error messages include.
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
  // One of those words, in any letter case. It returns the word as it is given here.
  std::string_view choice(const std::vector<std::string_view>& choices) const;
  Duration duration() const;
  // Reads a YAML timestamp. A time without an offset is in UTC, and a date alone means midnight.
  Time time() const;
  double number(double most) const;  // Reads a number from 0 to `most`.

  // Returns `parse(text())`. If that throws BadInput, the key and line are added to the message.
  auto read_with(const auto& parse) const {
    const std::string written = text();
    try {
      return parse(written);
    } catch (const BadInput& error) {
      refuse(error.what());
    }
  }

  std::vector<Entry> items(std::size_t most) const;
  // Returns the entries of a map. Keys outside `known` are rejected, unless `known` is empty.
  std::vector<Entry> members(std::span<const std::string_view> known = {}, int depth = 0) const;
};

// Parses the YAML documents in the contents of a UTF-8 file.
std::vector<Entry> parse_yaml(std::string_view saved, YamlAllowance& allowance);

}  // namespace weft
