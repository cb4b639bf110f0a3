#include "placement/request_mix.h"

#include <algorithm>

namespace weft {
namespace {

constexpr std::size_t kShapesKept = 24;

// Counts are halved at this total, so that the mix follows the workload and stays small.
constexpr std::int64_t kPodsRemembered = 16'384;

// A pod that takes a whole node always counts as part of the mix. Without it, a run of small pods
// would break into every empty node before the first large one came.
constexpr std::int64_t kWholeNodePerMille = 250;

}  // namespace

void RequestMix::observe(const Resources& request) {
  if (request.gpus == 0) return;
  ++counts_[{request.gpus, request.cpu_milli, request.memory_bytes}];
  ++total_;
  if (++unpublished_ * 8 >= total_) publish();
}

void RequestMix::publish() {
  commonest_.clear();
  for (const auto& [needs, count] : counts_) {
    commonest_.push_back({{needs[0], needs[1], needs[2]}, count * 1000 / total_});
  }
  std::ranges::sort(commonest_, std::greater(), [](const Shape& shape) {
    return std::array{shape.per_mille, shape.needs.gpus, shape.needs.cpu_milli,
                      shape.needs.memory_bytes};
  });
  commonest_.resize(std::min(commonest_.size(), kShapesKept));
  unpublished_ = 0;
  ++edition_;

  if (total_ < kPodsRemembered) return;
  total_ = 0;
  for (auto& [needs, count] : counts_) total_ += count /= 2;
  std::erase_if(counts_, [](const auto& entry) { return entry.second == 0; });
}

std::int64_t RequestMix::stranded(const Room& room, std::int64_t gpus_on_node) const {
  if (room.gpus == 0) return 0;
  std::int64_t per_mille = room.gpus < gpus_on_node ? kWholeNodePerMille : 0;
  for (const auto& [needs, share] : commonest_) {
    // The sign of the OR says whether anything is short, with no branch to mispredict.
    const std::int64_t spare = (room.gpus - needs.gpus) | (room.cpu_milli - needs.cpu_milli) |
                               (room.memory_bytes - needs.memory_bytes);
    per_mille += share & (spare >> 63);
  }
  return per_mille * room.gpus;
}

}  // namespace weft
