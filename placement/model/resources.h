// Amounts of what a node offers and a pod takes, in whole units.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace weft {

// Readers cap every amount here (a pebibyte), so that sums cannot overflow.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 50;

// More pods than any node takes.
inline constexpr std::int64_t kClosesANode = std::int64_t{1} << 32;

enum class GpuVendor : std::uint8_t { nvidia, amd };

struct Resources {
  std::int64_t gpus = 0;
  std::int64_t cpu_milli = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t pods = 0;
  std::map<std::string, std::int64_t, std::less<>> others;  // By Kubernetes name; never zero.

  std::int64_t other(std::string_view name) const;

  Resources& operator+=(const Resources& more);
  Resources& operator-=(const Resources& less);

  // Raises each amount to at least `floor`'s.
  void raise_to(const Resources& floor);

  auto operator<=>(const Resources&) const = default;
};

}  // namespace weft
