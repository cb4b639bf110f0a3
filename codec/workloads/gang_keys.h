// The values of the keys that shape a gang. Readers throw BadInput, naming the key as it was
// written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "placement/model/membership.h"

namespace weft {

// Looks one of weft's keys up, under its own name and then its aliases, on a pod and then its
// owners.
class GangKeys {
 public:
  struct Value {
    std::string text;
    std::string key;
  };

  // It borrows `keys`, which rank below those added before.
  void add(const Labels& keys) { sources_.push_back(&keys); }

  std::optional<Value> find(std::string_view word) const;
  std::string text(std::string_view word) const;
  std::optional<int> number(std::string_view word, int least, int most) const;
  // The index of its value among `choices`.
  std::optional<std::size_t> choice(std::string_view word,
                                    const std::vector<std::string_view>& choices) const;

  Layout layout() const;

 private:
  LevelName level(std::string_view word) const;

  std::vector<const Labels*> sources_;
};

// "tp=8,dp=4,pp=2" gives 8, 32, 64.
std::vector<std::int64_t> parse_parallelism(std::string_view text);

}  // namespace weft
