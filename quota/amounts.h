// What quotas count: GPUs, CPU, memory, and the GPUs of each model that some quota names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// GPUs are counted in parts, so that seven sevenths are exactly one. Every number up to 16 divides
// this, as do 64 and 1,000.
inline constexpr std::int64_t kWholeGpu = 72'072'000;

// Rounded down where it is not exact, so that the parts of one card never come to more than one.
constexpr std::int64_t parts_of_gpu(std::int64_t numerator, std::int64_t denominator) {
  return kWholeGpu * numerator / denominator;
}

constexpr double to_gpus(std::int64_t parts) { return static_cast<double>(parts) / kWholeGpu; }

using Dimension = std::size_t;
inline constexpr Dimension kGpu = 0;
inline constexpr Dimension kCpu = 1;  // In thousandths.
inline constexpr Dimension kMemory = 2;
inline constexpr Dimension kFirstModel = 3;
inline constexpr Dimension kMaxDimensions = 64;

// A bit for each dimension.
using Dimensions = std::uint64_t;

constexpr bool has(Dimensions set, Dimension one) { return (set >> one & 1U) != 0; }

class Amounts {
 public:
  Amounts() = default;
  // The GPUs count for each of `models` too.
  Amounts(std::int64_t gpu_parts, std::int64_t cpu_milli, std::int64_t memory_bytes,
          Dimensions models = 0);

  std::int64_t operator[](Dimension dimension) const {
    return dimension < values_.size() ? values_[dimension] : 0;
  }
  // Past this, all are zero.
  Dimension size() const { return values_.size(); }

  Amounts& operator+=(const Amounts& more) { return add(more, 1); }
  Amounts& operator-=(const Amounts& less) { return add(less, -1); }
  Amounts& add(const Amounts& other, std::int64_t times);
  // What `other` does not cover.
  Amounts beyond(const Amounts& other) const;

 private:
  std::vector<std::int64_t> values_;
};

// Whether `model` is a whole word, or a run of them, in a node's product label: L4 is not L40S.
bool is_model(std::string_view product, std::string_view model);

}  // namespace weft
