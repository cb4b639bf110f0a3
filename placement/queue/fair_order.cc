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
    by_key_[key] = &lanes_.emplace_back();
    by_key_[key]->queue = is_recovering ? kNoQueue : gang.queue;
  }
  return *by_key_[key];
}

FairOrder::Branch& FairOrder::branch_of(QueueId queue, const GpuDemand& demand) {
  if (queue == kNoQueue) return root_;
  const auto [entry, is_new] =
      branches_[queue].try_emplace({demand.parts, {demand.kinds.begin(), demand.kinds.end()}});
  auto& [key, branch] = *entry;
  if (is_new) {
    branch.queue = queue;
    branch.demand = {key.first, key.second};
    branch.parent = &branch_of(accounts_.tree()[queue].parent, demand);
  }
  return branch;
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
  for (const QueueId id : accounts_.tree()[queue].path) {
    for (const std::size_t key : {1 + 2 * id, 2 + 2 * id}) {
      if (key < by_key_.size() && by_key_[key] != nullptr) unrank(*by_key_[key]);
    }
    const auto its = branches_.find(id);
    if (its == branches_.end()) continue;
    for (auto& [demand, branch] : its->second) unrank(branch);
  }
}

void FairOrder::unrank(Lane& lane) {
  if (std::exchange(lane.is_stale, true)) return;
  stale_lanes_.push_back(&lane);
  if (std::exchange(lane.first, nullptr) == nullptr) return;
  lane.parent->ranked.erase(&lane);
  unrank(*lane.parent);
}

void FairOrder::unrank(Branch& branch) {
  if (&branch == &root_ || std::exchange(branch.is_stale, true)) return;
  if (std::exchange(branch.first, nullptr) != nullptr) branch.parent->ranked.erase(&branch);
  branch.parent->stale_children.push_back(&branch);
  unrank(*branch.parent);
}

void FairOrder::rank(Lane& lane) {
  lane.is_stale = false;
  if (lane.gangs.empty()) return;
  if (!std::exchange(lane.is_sorted, true)) {
    std::ranges::sort(lane.gangs, std::greater(), &Gang::sort_key);
  }
  const Gang& gang = *lane.gangs.back();
  Standing standing;
  lane.parent = &root_;
  if (lane.queue != kNoQueue && gang.is_scavenger) {
    standing = accounts_.scavenger_standing(lane.queue);
  } else if (lane.queue != kNoQueue) {
    const GpuDemand demand = gang.next_demand();
    standing = {accounts_.standing_among_siblings(lane.queue, demand)};
    lane.parent = &branch_of(accounts_.tree()[lane.queue].parent, demand);
  }
  lane.first = &lane;
  lane.rank = {std::move(standing), gang.sort_key.created, gang.sort_key.arrival};
  unrank(*lane.parent);
  lane.parent->ranked.insert(&lane);
}

void FairOrder::rank_children(Branch& branch) {
  for (Branch* child : branch.stale_children) {
    child->is_stale = false;
    rank_children(*child);
    if (child->ranked.empty()) continue;
    const Entry& best = **child->ranked.begin();
    child->first = best.first;
    child->rank = best.rank;
    auto& standing = std::get<Standing>(child->rank);
    standing.insert(standing.begin(),
                    accounts_.standing_among_siblings(child->queue, child->demand));
    branch.ranked.insert(child);
  }
  branch.stale_children.clear();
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
  for (Lane* lane : stale_lanes_) rank(*lane);
  stale_lanes_.clear();
  rank_children(root_);
  if (root_.ranked.empty()) return nullptr;
  Lane& lane = *(*root_.ranked.begin())->first;
  unrank(lane);
  Gang* gang = lane.gangs.back();
  lane.gangs.pop_back();
  --size_;
  return gang;
}

}  // namespace weft
