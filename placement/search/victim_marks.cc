#include "placement/search/victim_marks.h"

#include <algorithm>
#include <ranges>

namespace weft {

bool VictimMarks::mark(Index index, std::vector<Index>& marked) {
  const std::size_t before = marked.size();
  const auto add = [&](Index one) { return is_victim_[one] || mark_one(one, marked); };
  if (std::ranges::all_of(ask_.candidates[index].followers, add) && add(index)) return true;
  unmark(std::span(marked).subspan(before));
  marked.resize(before);
  has_refused_ = true;
  return false;
}

bool VictimMarks::mark_one(Index index, std::vector<Index>& marked) {
  borrowed_[index] = how_borrowed(index);
  if (borrowed_[index] == Borrowed::none) {
    if (!could_go_before_larger_victims(index)) return false;
    borrowed_[index] = Borrowed::partly;
  }
  set_victim(marked.emplace_back(index), true);
  return std::ranges::all_of(ask_.candidates[index].pdbs,
                             [&](std::size_t pdb) { return disruptions_allowed_[pdb] >= 0; });
}

void VictimMarks::unmark(std::span<const Index> some) {
  for (const Index index : some) set_victim(index, false);
}

void VictimMarks::set_victim(Index index, bool is_victim) {
  const Candidate& candidate = ask_.candidates[index];
  is_victim_[index] = is_victim;
  is_victim ? accounts_.remove(candidate.charge) : accounts_.add(candidate.charge);
  for (const std::size_t pdb : candidate.pdbs) disruptions_allowed_[pdb] += is_victim ? -1 : 1;
  if (ask_.quota.within == kNoQueue || candidate.charge.limits_only) return;
  const std::pair entry(candidate.charge.amounts[kGpu], index);
  if (is_victim) {
    reclaimed_.insert(entry);
  } else {
    reclaimed_.erase(entry);
  }
}

// Guarantees matter only in a reclaim, and only to work that counts toward one.
Borrowed VictimMarks::how_borrowed(Index index) const {
  const Charge& charge = charge_of(index);
  if (ask_.quota.within == kNoQueue || charge.limits_only) return Borrowed::wholly;
  return accounts_.how_borrowed(charge, ask_.quota.queue);
}

// The order that keeps a queue borrowing the longest evicts its largest victim last.
bool VictimMarks::could_go_before_larger_victims(Index index) {
  constexpr std::size_t kMostReordered = 16;
  const auto top_of = [&](Index each) {
    return accounts_.tree()[charge_of(each).scope.queue].path.back();
  };
  std::vector<Index> reordered;
  for (const auto& [gpus, victim] : reclaimed_) {
    if (gpus <= charge_of(index).amounts[kGpu] || reordered.size() == kMostReordered) break;
    if (top_of(victim) == top_of(index)) reordered.push_back(victim);
  }
  if (reordered.empty()) return false;
  for (const Index each : reordered) accounts_.add(charge_of(each));
  reordered.push_back(index);
  bool is_allowed = true;
  for (const Index each : std::views::reverse(reordered)) {
    is_allowed = is_allowed && how_borrowed(each) != Borrowed::none;
    accounts_.remove(charge_of(each));
  }
  accounts_.add(charge_of(index));
  return is_allowed;
}

bool VictimMarks::any_partly_borrowed(std::span<const Index> victims) const {
  return std::ranges::any_of(victims,
                             [&](Index each) { return borrowed_[each] == Borrowed::partly; });
}

bool VictimMarks::would_be_partly_borrowed(std::span<const Index> candidates) {
  std::vector<Index> marked;
  for (const Index index : candidates) mark(index, marked);
  const bool result = any_partly_borrowed(marked);
  unmark(marked);
  return result;
}

}  // namespace weft
