#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <vector>

#include "base/time.h"

namespace weft {

inline double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline double percentile(std::vector<double> samples, std::size_t percent) {
  std::ranges::sort(samples);
  return samples.at(std::min(samples.size() * percent / 100, samples.size() - 1));
}

// For a benchmark that is a whole experiment, and times itself.
inline void once(benchmark::internal::Benchmark* each) {
  each->Iterations(1)->UseManualTime()->Unit(benchmark::kSecond);
}

}  // namespace weft
