#include "codec/workloads/common_mistakes.h"

#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/workloads/conventions.h"
#include "placement/model/slices.h"

namespace weft {
namespace {

// Returns the weft key (the prefix plus one of `words`) that `text` equals or is a likely typo of.
std::optional<std::string> find_meant(std::string_view text,
                                      std::span<const std::string_view> words) {
  const std::size_t cut = text.find('/') + 1;
  const auto word = nearest_word(text.substr(0, cut), {&keys::kPrefix, 1})
                        ? nearest_word(text.substr(cut), words)
                        : std::nullopt;
  return word ? std::optional(fmt::format("{}{}", keys::kPrefix, *word)) : std::nullopt;
}

std::optional<std::string> find_meant_key(std::string_view key) {
  using namespace word;
  static constexpr auto kWords = std::to_array<std::string_view>({kGang,
                                                                  kSize,
                                                                  kQueue,
                                                                  kRank,
                                                                  kRequire,
                                                                  kPrefer,
                                                                  kSegmentSize,
                                                                  kSegmentLevel,
                                                                  kParallelism,
                                                                  kClass,
                                                                  kSpot,
                                                                  kPreemptible,
                                                                  "require-locality",
                                                                  kIsolation,
                                                                  kMaxRuntime,
                                                                  kExpectedRuntime,
                                                                  kTopologyWait,
                                                                  kMovable,
                                                                  kCostCenter,
                                                                  kRestartOnGpuFailure,
                                                                  "gpus",
                                                                  "nics",
                                                                  "numa",
                                                                  "start"});
  return find_meant(key, kWords);
}

std::optional<std::string> find_meant_share(std::string_view name) {
  static constexpr std::array kWords = {kGpuPercent.substr(keys::kPrefix.size()),
                                        kGpuMemoryGib.substr(keys::kPrefix.size())};
  return find_meant(name, kWords);
}

// The last two are KAI Scheduler's.
bool asks_for_a_share(std::string_view key) {
  return find_meant_share(key) || key == "gpu-fraction" || key == "gpu-memory";
}

}  // namespace

void refuse_slips(const Labels& keys, const Resources& wanted) {
  // More than any GPU has, but less than the quantity "1Mi".
  constexpr std::int64_t kMostGib = 100'000;
  const bool gets_a_gpu =
      wanted.gpus > 0 || wanted.other(kGpuPercent) > 0 || wanted.other(kGpuMemoryGib) > 0;
  for (const auto& [name, amount] : wanted.others) {
    if (const auto meant = find_meant_share(name); meant && meant != name) {
      throw BadInput("{}: no such resource; did you mean {}?", printable(name), *meant);
    }
    if (name == kGpuMemoryGib && amount > kMostGib) {
      throw BadInput(
          "{}: {} GiB is more than any GPU has; write a plain number of GiB, such as 24, not 24Gi",
          name, amount);
    }
  }
  for (const auto& [key, value] : keys) {
    if (const auto meant = find_meant_key(key); meant && meant != key) {
      throw BadInput("{}: no such key; did you mean {}?", printable(key), *meant);
    }
    if (!gets_a_gpu && asks_for_a_share(key)) {
      throw BadInput(
          "{}: an annotation or label does not request a GPU; put {} or {} under a container's "
          "resources.limits",
          printable(key), kGpuPercent, kGpuMemoryGib);
    }
  }
}

}  // namespace weft
