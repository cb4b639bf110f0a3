// Reads the labels and annotations that define a gang. The readers throw BadInput, naming the key
// as the user wrote it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "placement/model/membership.h"

namespace weft {

// Looks up one of weft's keys, first on the pod and then on its owners. On each object it tries the
// key's own name and then its aliases.
class GangKeys {
 public:
  struct Value {
    std::string text;
    std::string key;
  };

  // Keeps a pointer to `keys`, which have lower precedence than those added earlier.
  void add(const Labels& keys) { sources_.push_back(&keys); }

  std::optional<Value> find(std::string_view word) const;
  std::string text(std::string_view word) const;
  std::optional<int> number(std::string_view word, int least, int most) const;
  // Returns the index of the key's value in `choices`.
  std::optional<std::size_t> choice(std::string_view word,
                                    const std::vector<std::string_view>& choices) const;

  Layout layout() const;
  SchedulingHints hints() const;

 private:
  LevelName level(std::string_view word) const;

  std::vector<const Labels*> sources_;
};

// Returns the nested group sizes in GPUs. For example, "tp=8,dp=4,pp=2" gives 8, 32, 64.
std::vector<std::int64_t> parse_parallelism(std::string_view text);

}  // namespace weft
