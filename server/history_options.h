#pragma once

#include <cstddef>

#include "base/time.h"

namespace weft {

struct HistoryOptions {
  Duration max_age = std::chrono::days(30);
  std::size_t workloads_with_series = 2000;
};

}  // namespace weft
