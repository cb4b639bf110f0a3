#include "placement/queue/fair_order.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weft {

FairOrder::FairOrder(const Accounts& accounts, std::span<Gang* const> gangs) : accounts_(accounts) {
  for (Gang* gang : gangs) append(gang);
}

FairOrder::FairOrder(const Accounts& accounts, const GangsInOrder& gangs) : accounts_(accounts) {
  for (const auto& [sort_key, gang] : std::views::reverse(gangs)) append(gang);
}

FairOrder::Lane& FairOrder::lane_of(const Gang& gang, bool is_recovering) {
  const std::size_t key = is_recovering ? 0 : 1 + 2 * gang.queue + (gang.is_scavenger ? 1 : 0);
  by_key_.resize(std::max(by_key_.size(), key + 1));
  if (by_key_[key] == nullptr) {
    by_key_[key] = &lanes_.emplace_back(Lane{.queue = is_recovering ? kNoQueue : gang.queue});
  }
  return *by_key_[key];
}

void FairOrder::append(Gang* gang) {
  Lane& lane = lane_of(*gang, !gang->sort_key.is_new);
  unrank(lane);
  lane.gangs.push_back(gang);
  lane.is_sorted = false;
  ++size_;
}

void FairOrder::add(Gang* gang) {
  Lane& lane = lane_of(*gang, /*is_recovering=*/false);
  unrank(lane);
  const auto place = lane.is_sorted ? std::ranges::lower_bound(lane.gangs, gang->sort_key,
                                                               std::greater(), &Gang::sort_key)
                                    : lane.gangs.end();
  lane.gangs.insert(place, gang);
  ++size_;
}

void FairOrder::replace_each(const std::function<Gang*(Gang*)>& replacement) {
  for (Lane& lane : lanes_) {
    for (Gang*& gang : lane.gangs) {
      Gang* const other = replacement(gang);
      if (other == gang) continue;
      unrank(lane);
      lane.is_sorted = lane.is_sorted && other == nullptr;
      gang = other;
    }
    size_ -= std::erase(lane.gangs, nullptr);
  }
}

void FairOrder::reconsider(QueueId queue) {
  const QueueTree& tree = accounts_.tree();
  const QueueId top = tree[queue].path.back();
  if (top == queue) {
    for (const std::size_t key : {1 + 2 * queue, 2 + 2 * queue}) {
      if (key < by_key_.size() && by_key_[key] != nullptr) unrank(*by_key_[key]);
    }
    return;
  }
  for (Lane& lane : lanes_) {
    if (lane.queue != kNoQueue && tree[lane.queue].path.back() == top) unrank(lane);
  }
}

void FairOrder::unrank(Lane& lane) {
  if (!std::exchange(lane.is_ranked, false)) return;
  if (!lane.gangs.empty()) ranked_.erase(&lane);
  unranked_.push_back(&lane);
}

void FairOrder::rank(Lane& lane) {
  lane.is_ranked = true;
  if (lane.gangs.empty()) return;
  if (!std::exchange(lane.is_sorted, true)) {
    std::ranges::sort(lane.gangs, std::greater(), &Gang::sort_key);
  }
  const Gang& first = *lane.gangs.back();
  const bool has_standing = lane.queue != kNoQueue;
  lane.rank = {has_standing ? standing_of(first, first.next_demand(), 0) : Standing(),
               first.sort_key.created, first.sort_key.arrival};
  ranked_.insert(&lane);
}

const Gang& FairOrder::first_of(const Lane& lane) {
  return *(lane.is_sorted ? lane.gangs.back() : std::ranges::min(lane.gangs, {}, &Gang::sort_key));
}

Standing FairOrder::standing_of(const Gang& gang, const GpuDemand& next, std::int64_t given) const {
  return gang.is_scavenger ? accounts_.scavenger_standing(gang.queue, given)
                           : accounts_.standing(gang.queue, next, given);
}

std::size_t FairOrder::count_turn(const Gang& gang, std::span<Pod* const> members,
                                  bool ends_at_guarantee) const {
  std::optional<Standing> rival;
  for (const Lane& lane : lanes_) {
    if (lane.gangs.empty()) continue;
    const Gang& first = first_of(lane);
    // A recovering gang is ahead of its own queue's gangs only for the members that it lacks.
    if (!gang.sort_key.is_new && first.queue == gang.queue) return 0;
    if (lane.queue == gang.queue && first.is_scavenger == gang.is_scavenger) continue;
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
  for (Lane* lane : unranked_) rank(*lane);
  unranked_.clear();
  if (ranked_.empty()) return nullptr;
  Lane& lane = **ranked_.begin();
  unrank(lane);
  Gang* gang = lane.gangs.back();
  lane.gangs.pop_back();
  --size_;
  return gang;
}

}  // namespace weft
