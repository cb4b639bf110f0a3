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

std::int64_t sum_of(const RequestMix::ByShape& counts) {
  std::int64_t sum = 0;
  for (const auto& [needs, count] : counts) sum += count;
  return sum;
}

}  // namespace

void RequestMix::restore(Counts counts) {
  counts_ = std::move(counts);
  total_ = sum_of(counts_.seen);
  choose_commonest();
}

void RequestMix::observe(const Resources& request) {
  if (request.gpus == 0) return;
  ++counts_.seen[{request.gpus, request.cpu_milli, request.memory_bytes}];
  ++total_;
  if (++counts_.unpublished * 8 >= total_) publish();
}

void RequestMix::publish() {
  counts_.published = counts_.seen;
  counts_.unpublished = 0;
  choose_commonest();

  if (total_ < kPodsRemembered) return;
  for (auto& [needs, count] : counts_.seen) count /= 2;
  std::erase_if(counts_.seen, [](const auto& entry) { return entry.second == 0; });
  total_ = sum_of(counts_.seen);
}

void RequestMix::choose_commonest() {
  const std::int64_t total = std::max<std::int64_t>(sum_of(counts_.published), 1);
  commonest_.clear();
  for (const auto& [needs, count] : counts_.published) {
    commonest_.push_back({{needs[0], needs[1], needs[2]}, count * 1000 / total});
  }
  std::ranges::sort(commonest_, std::greater(), [](const Shape& shape) {
    return std::array{shape.per_mille, shape.needs.gpus, shape.needs.cpu_milli,
                      shape.needs.memory_bytes};
  });
  commonest_.resize(std::min(commonest_.size(), kShapesKept));
  ++edition_;
}

std::int64_t RequestMix::per_mille_left_out(const Room& room) const {
  std::int64_t per_mille = 0;
  for (const auto& [needs, share] : commonest_) {
    // The sign of the OR says whether anything is short, with no branch to mispredict.
    const std::int64_t spare = (room.gpus - needs.gpus) | (room.cpu_milli - needs.cpu_milli) |
                               (room.memory_bytes - needs.memory_bytes);
    per_mille += share & (spare >> 63);
  }
  return per_mille;
}

std::int64_t RequestMix::stranded(const Room& room, std::int64_t gpus_on_node) const {
  if (room.gpus == 0) return 0;
  return (per_mille_left_out(room) + (room.gpus < gpus_on_node ? kWholeNodePerMille : 0)) *
         room.gpus;
}

}  // namespace weft
