#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace weft {

// Takes a sentence that says which promise a check has found broken.
using Report = std::function<void(const std::string&)>;

// How many cases a check has examined, by their kind in words.
using Examined = std::map<std::string, std::int64_t>;

inline void add_examined(Examined& total, const Examined& more) {
  for (const auto& [kind, count] : more) total[kind] += count;
}

}  // namespace weft
