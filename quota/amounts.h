// The resources that quotas count: GPUs, CPU, memory, and the GPUs of each model that some quota
// names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// GPUs are counted in integer "parts", and this many make one GPU, so that seven sevenths add up to
// exactly one. It is divisible by every number up to 16, and by 64 and 1,000.
inline constexpr std::int64_t kWholeGpu = 72'072'000;

// Rounds down, so that the fractions of one card never add up to more than one GPU.
constexpr std::int64_t parts_of_gpu(std::int64_t numerator, std::int64_t denominator) {
  return kWholeGpu * numerator / denominator;
}

constexpr double to_gpus(std::int64_t parts) { return static_cast<double>(parts) / kWholeGpu; }

using Dimension = std::size_t;
inline constexpr Dimension kGpu = 0;
inline constexpr Dimension kCpu = 1;  // In millicores.
inline constexpr Dimension kMemory = 2;
inline constexpr Dimension kFirstModel = 3;
inline constexpr Dimension kMaxDimensions = 64;

// A set of dimensions, with one bit for each.
using Dimensions = std::uint64_t;

constexpr bool has(Dimensions set, Dimension one) { return (set >> one & 1U) != 0; }

class Amounts {
 public:
  Amounts() = default;
  // `gpu_parts` also counts in the dimension of each model in `models`.
  Amounts(std::int64_t gpu_parts, std::int64_t cpu_milli, std::int64_t memory_bytes,
          Dimensions models = 0);

  std::int64_t operator[](Dimension dimension) const {
    return dimension < values_.size() ? values_[dimension] : 0;
  }
  void set(Dimension dimension, std::int64_t amount);
  // All dimensions from this one on are zero.
  Dimension size() const { return values_.size(); }

  Amounts& operator+=(const Amounts& more) { return add(more, 1); }
  Amounts& operator-=(const Amounts& less) { return add(less, -1); }
  Amounts& add(const Amounts& other, std::int64_t times);
  // The amount by which each dimension exceeds `other`, or zero where it does not.
  Amounts beyond(const Amounts& other) const;
  // The GPU parts that are of none of `models`.
  std::int64_t gpus_except(Dimensions models) const;

 private:
  std::vector<std::int64_t> values_;
};

// Whether `model` occurs as one or more whole words in a node's product label. For example, L4 does
// not match L40S.
bool is_model(std::string_view product, std::string_view model);

}  // namespace weft
