// Some of one node's GPUs, by the index that nvidia-smi gives them.
#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

using GpuIndex = std::size_t;

inline constexpr std::size_t kMaxGpusPerNode = 64;

class GpuSet {
 public:
  constexpr GpuSet() = default;
  constexpr GpuSet(std::initializer_list<GpuIndex> gpus) {
    for (const GpuIndex gpu : gpus) add(gpu);
  }
  static constexpr GpuSet from_bits(std::uint64_t bits) {
    GpuSet set;
    set.bits_ = bits;
    return set;
  }
  // GPUs 0 to count-1.
  static constexpr GpuSet first(std::size_t count) {
    return from_bits(count >= kMaxGpusPerNode ? ~0ULL : (1ULL << count) - 1);
  }
  // Reads "0,1,4".
  static std::optional<GpuSet> parse(std::string_view text);

  constexpr std::uint64_t bits() const { return bits_; }
  constexpr int size() const { return std::popcount(bits_); }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(GpuIndex gpu) const { return (bits_ >> gpu & 1U) != 0; }
  constexpr bool contains(GpuSet other) const { return (other - *this).empty(); }
  constexpr GpuIndex lowest() const { return static_cast<GpuIndex>(std::countr_zero(bits_)); }
  constexpr void add(GpuIndex gpu) { bits_ |= 1ULL << gpu; }
  constexpr void remove(GpuIndex gpu) { bits_ &= ~(1ULL << gpu); }
  std::string to_string() const;

  friend constexpr GpuSet operator|(GpuSet a, GpuSet b) { return from_bits(a.bits_ | b.bits_); }
  friend constexpr GpuSet operator&(GpuSet a, GpuSet b) { return from_bits(a.bits_ & b.bits_); }
  friend constexpr GpuSet operator-(GpuSet a, GpuSet b) { return from_bits(a.bits_ & ~b.bits_); }
  auto operator<=>(const GpuSet&) const = default;

  struct Iterator {
    std::uint64_t rest;
    constexpr GpuIndex operator*() const { return from_bits(rest).lowest(); }
    constexpr void operator++() { rest &= rest - 1; }
    bool operator==(const Iterator&) const = default;
  };
  constexpr Iterator begin() const { return {bits_}; }
  static constexpr Iterator end() { return {0}; }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace weft
