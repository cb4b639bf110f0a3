#include "placement/search/victim_marks.h"

#include <algorithm>
#include <ranges>

namespace weft {

VictimMarks::VictimMarks(Accounts& accounts, const VictimAsk& ask)
    : accounts_(accounts),
      ask_(ask),
      disruptions_allowed_(ask.disruptions_allowed),
      borrowed_(ask.candidates.size()),
      is_victim_(ask.candidates.size()) {
  for (Index index = 0; ask.quota.within != kNoQueue && index < ask.candidates.size(); ++index) {
    if (const Gang* gang = ask.candidates[index].gang) gangs_[gang].push_back(index);
  }
}

bool VictimMarks::mark(Index index, std::vector<Index>& marked) {
  const std::size_t before = marked.size();
  const auto add = [&](Index one) { return is_victim_[one] || mark_one(one, marked); };
  const auto is_borrowed = [this](Index one) { return borrowed_[one] != Borrowed::none; };
  if (std::ranges::all_of(ask_.candidates[index].followers, add) && add(index) &&
      (std::ranges::all_of(std::span(marked).subspan(before), is_borrowed) ||
       has_legal_order(index))) {
    return true;
  }
  unmark(std::span(marked).subspan(before));
  marked.resize(before);
  has_refused_ = true;
  return false;
}

// Returns whether the PodDisruptionBudgets allow it.
bool VictimMarks::mark_one(Index index, std::vector<Index>& marked) {
  borrowed_[index] = how_borrowed(index);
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

VictimMarks::Workload VictimMarks::describe_workload(Index index) const {
  Workload workload{{charge_of(index).scope}, {charge_of(index).scope}};
  const auto members = gangs_.find(ask_.candidates[index].gang);
  for (const Index each :
       members == gangs_.end() ? std::span<const Index>(&index, 1) : members->second) {
    if (charge_of(each).limits_only) continue;
    workload.whole.amounts += charge_of(each).amounts;
    if (is_victim_[each]) workload.marked.amounts += charge_of(each).amounts;
  }
  return workload;
}

// The candidate's own workload, and then the largest other victims that share a guarantee with it.
std::vector<VictimMarks::Workload> VictimMarks::list_related_victims(Index index) const {
  constexpr std::size_t kMostExamined = 64;
  constexpr std::size_t kMostReordered = 16;
  const auto top_of = [&](Index each) {
    return accounts_.tree()[charge_of(each).scope.queue].path.back();
  };
  std::vector<Workload> related{describe_workload(index)};
  std::set<const Gang*> seen{ask_.candidates[index].gang};
  for (const Index victim : reclaimed_ | std::views::values | std::views::take(kMostExamined)) {
    if (related.size() > kMostReordered) break;
    if (victim == index || top_of(victim) != top_of(index)) continue;
    const Gang* gang = ask_.candidates[victim].gang;
    if (gang == nullptr || seen.insert(gang).second) related.push_back(describe_workload(victim));
  }
  return related;
}

// Builds the order from its end, by charging again whichever victim could be evicted last. More use
// never ends a queue's borrowing, so no choice is wrong. The victims had a legal order before the
// latest was marked, so the search is over once that one has its place.
bool VictimMarks::has_legal_order(Index latest) {
  std::vector<Workload> unordered = list_related_victims(latest);
  std::vector<Charge> restored;
  const auto could_go_last = [this](const Workload& each) {
    accounts_.add(each.marked);
    const Borrowed borrowed = accounts_.how_borrowed(each.whole, ask_.quota.queue);
    accounts_.remove(each.marked);
    return borrowed != Borrowed::none;
  };
  auto last = std::ranges::find_if(unordered, could_go_last);
  while (last != unordered.begin() && last != unordered.end()) {
    accounts_.add(restored.emplace_back(last->marked));
    unordered.erase(last);
    last = std::ranges::find_if(unordered, could_go_last);
  }
  for (const Charge& each : restored) accounts_.remove(each);
  return last == unordered.begin();
}

bool VictimMarks::any_partly_borrowed(std::span<const Index> victims) const {
  return std::ranges::any_of(victims,
                             [&](Index each) { return borrowed_[each] != Borrowed::wholly; });
}

bool VictimMarks::would_be_partly_borrowed(std::span<const Index> candidates) {
  std::vector<Index> marked;
  for (const Index index : candidates) mark(index, marked);
  const bool result = any_partly_borrowed(marked);
  unmark(marked);
  return result;
}

}  // namespace weft
