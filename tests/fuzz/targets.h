// One target for each reader of other people's input. tests/fuzz/inputs/NAME holds its seeds, whose
// names start with "good-" or "bad-" by whether they are accepted.
#pragma once

#include <span>
#include <string_view>

namespace weft::fuzz {

struct Target {
  std::string_view name;
  void (*read)(std::string_view bytes);

  // False if the reader refuses `bytes`. Whatever this throws is a find.
  bool accepts(std::string_view bytes) const;
};

std::span<const Target> targets();

}  // namespace weft::fuzz
