// Amounts of the resources that a node offers or a pod requests, as integers.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace weft {

// Parsers cap every amount at this value (a pebibyte), so that sums cannot overflow.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 50;

// More pods than any node allows. An allocation with this pod count blocks the whole node.
inline constexpr std::int64_t kBlocksWholeNode = std::int64_t{1} << 32;

enum class GpuVendor : std::uint8_t { nvidia, amd };

constexpr std::string_view gpu_resource_of(GpuVendor vendor) {
  return vendor == GpuVendor::amd ? "amd.com/gpu" : "nvidia.com/gpu";
}

struct Resources {
  std::int64_t gpus = 0;
  std::int64_t cpu_milli = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t pods = 0;
  // Keyed by Kubernetes resource name. No value is zero.
  std::map<std::string, std::int64_t, std::less<>> others;
  // The parts of GPUs (see kWholeGpu) that DRA devices come to, beside the whole ones in `gpus`.
  std::int64_t gpu_parts = 0;

  std::int64_t other(std::string_view name) const;

  Resources& operator+=(const Resources& more);
  Resources& operator-=(const Resources& less);

  // Raises each amount to at least `floor`'s.
  void raise_to(const Resources& floor);

  auto operator<=>(const Resources&) const = default;
};

}  // namespace weft
