#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "base/process.h"

namespace weft {

// $WEFT_SEEDS of them, or else as many as usual, from $WEFT_FIRST_SEED or 0.
struct Seeds : std::vector<unsigned> {
  explicit Seeds(unsigned usual) : vector(stated("WEFT_SEEDS", usual)) {
    std::iota(begin(), end(), stated("WEFT_FIRST_SEED", 0));
  }

  static unsigned stated(const char* variable, unsigned otherwise) {
    const std::string text = environment(variable);
    return text.empty() ? otherwise : static_cast<unsigned>(std::stoul(text));
  }
};

}  // namespace weft
