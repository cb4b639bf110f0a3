#include "placement/queue/fair_order.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weft {

FairOrder::FairOrder(const Accounts& accounts, const GangsInOrder& gangs) : accounts_(accounts) {
  std::map<QueueId, std::vector<Gang*>> by_queue;
  for (const auto& [sort_key, gang] : std::views::reverse(gangs)) {
    by_queue[sort_key.is_new ? gang->queue : kNoQueue].push_back(gang);
  }
  for (auto& [queue, own] : by_queue) lanes_.push_back({.queue = queue, .gangs = std::move(own)});
}

void FairOrder::add(Gang* gang) {
  const QueueId queue = gang->sort_key.is_new ? gang->queue : kNoQueue;
  auto lane = std::ranges::find(lanes_, queue, &Lane::queue);
  if (lane == lanes_.end()) lane = lanes_.insert(lane, {.queue = queue});
  std::vector<Gang*>& gangs = lane->gangs;
  gangs.insert(std::ranges::lower_bound(gangs, gang->sort_key, std::greater(), &Gang::sort_key),
               gang);
  is_sorted_ = false;
}

void FairOrder::drop_if(const std::function<bool(const Gang*)>& is_idle) {
  for (Lane& lane : lanes_) std::erase_if(lane.gangs, is_idle);
  std::erase_if(lanes_, [](const Lane& lane) { return lane.gangs.empty(); });
  is_sorted_ = false;
}

// Between queues with equal standing, the older gang goes first. Priority is never compared across
// queues.
bool FairOrder::goes_later(const Lane& a, const Lane& b) {
  const Gang::SortKey& first = a.gangs.back()->sort_key;
  const Gang::SortKey& second = b.gangs.back()->sort_key;
  return std::tie(a.standing, first.created, first.arrival) >
         std::tie(b.standing, second.created, second.arrival);
}

void FairOrder::update_standing(Lane& lane) const {
  if (lane.queue == kNoQueue) return;
  std::int64_t gpu_parts = 0;
  int counted = 0;
  for (const Pod* pod : lane.gangs.back()->members) {
    if (!pod->waits() || counted++ >= std::max(pod->membership().minimum, 1)) continue;
    gpu_parts += least_gpu_parts(pod->spec.request.resources, pod->spec.request.isolation);
  }
  lane.standing = accounts_.standing(lane.queue, gpu_parts);
}

Gang* FairOrder::next() {
  if (lanes_.empty()) return nullptr;
  if (!std::exchange(is_sorted_, true) && lanes_.size() > 1) {
    for (Lane& lane : lanes_) update_standing(lane);
    std::ranges::sort(lanes_, goes_later);
  }
  Gang* gang = lanes_.back().gangs.back();
  lanes_.back().gangs.pop_back();
  if (lanes_.back().gangs.empty()) {
    lanes_.pop_back();
  } else if (lanes_.size() > 1) {
    const auto last = lanes_.end() - 1;
    update_standing(*last);
    std::rotate(std::upper_bound(lanes_.begin(), last, *last, goes_later), last, lanes_.end());
  }
  return gang;
}

}  // namespace weft
