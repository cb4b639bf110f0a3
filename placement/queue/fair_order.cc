#include "placement/queue/fair_order.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weft {

FairOrder::FairOrder(const Accounts& accounts, const GangsInOrder& gangs) : accounts_(accounts) {
  std::map<LaneKey, std::vector<Gang*>> by_key;
  for (const auto& [sort_key, gang] : std::views::reverse(gangs)) {
    by_key[sort_key.is_new ? LaneKey(gang->queue, gang->is_scavenger) : LaneKey(kNoQueue, false)]
        .push_back(gang);
  }
  for (auto& [key, own] : by_key) lanes_.push_back({.key = key, .gangs = std::move(own)});
}

void FairOrder::add(Gang* gang) {
  const LaneKey key(gang->queue, gang->is_scavenger);
  auto lane = std::ranges::find(lanes_, key, &Lane::key);
  if (lane == lanes_.end()) lane = lanes_.insert(lane, {.key = key});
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

Standing FairOrder::standing_of(const Gang& gang, const GpuDemand& next, std::int64_t given) const {
  return gang.is_scavenger ? accounts_.scavenger_standing(gang.queue, given)
                           : accounts_.standing(gang.queue, next, given);
}

void FairOrder::update_standing(Lane& lane) const {
  const Gang& first = *lane.gangs.back();
  if (lane.key.first != kNoQueue) lane.standing = standing_of(first, first.next_demand(), 0);
}

std::size_t FairOrder::count_turn(const Gang& gang, std::span<Pod* const> members,
                                  bool ends_at_guarantee) const {
  std::optional<Standing> rival;
  for (const Lane& lane : lanes_) {
    const Gang& first = *lane.gangs.back();
    // A recovering gang is ahead of its own queue's gangs only for the members that it lacks.
    if (!gang.sort_key.is_new && first.queue == gang.queue) return 0;
    if (lane.key == LaneKey(gang.queue, gang.is_scavenger)) continue;
    const Standing its =
        first.sort_key.is_new ? standing_of(first, first.next_demand(), 0) : Standing();
    if (!rival || its < *rival) rival = its;
  }
  if (!rival && !ends_at_guarantee) return members.size();

  std::int64_t given = 0;
  const auto is_guaranteed = [&](std::int64_t parts) {
    return accounts_.find_guarantor(gang.queue, {parts, gang.gpu_kinds}) != kNoQueue;
  };
  const bool must_stay_guaranteed = ends_at_guarantee && is_guaranteed(gang.next_demand().parts);
  const auto end = std::ranges::find_if(members, [&](const Pod* pod) {
    const Request& request = pod->spec.request;
    const GpuDemand next{least_gpu_parts(request.resources, request.isolation), gang.gpu_kinds};
    const bool is_behind = rival && *rival < standing_of(gang, next, given);
    given += next.parts;
    return next.parts > 0 && (is_behind || (must_stay_guaranteed && !is_guaranteed(given)));
  });
  return static_cast<std::size_t>(end - members.begin());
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
