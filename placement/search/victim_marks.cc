#include "placement/search/victim_marks.h"

#include <algorithm>
#include <ranges>

namespace weft {

VictimMarks::VictimMarks(Accounts& accounts, const VictimAsk& ask)
    : accounts_(accounts),
      ask_(ask),
      disruptions_allowed_(ask.disruptions_allowed),
      borrowed_(ask.candidates.size()),
      is_victim_(ask.candidates.size()),
      leader_of_(ask.candidates.size()) {
  for (Index leader = 0; leader < ask.candidates.size(); ++leader) {
    for (const Index follower : ask.candidates[leader].followers) leader_of_[follower] = leader;
  }
}

bool VictimMarks::mark(Index index, std::vector<Index>& marked) {
  const std::size_t before = marked.size();
  const auto add = [&](Index one) { return is_victim_[one] || mark_one(one, marked); };
  if (std::ranges::all_of(ask_.candidates[index].followers, add) && add(index) &&
      do_guarantees_allow(std::span(marked).subspan(before))) {
    return true;
  }
  unmark(std::span(marked).subspan(before));
  marked.resize(before);
  has_refused_ = true;
  return false;
}

// `latest` are the victims that were just marked, which are all of one job.
bool VictimMarks::do_guarantees_allow(std::span<const Index> latest) {
  if (!latest.empty() && ask_.candidates[latest.back()].is_idle()) {
    return has_legal_order(list_related_victims(latest), {});
  }
  const auto is_borrowed = [this](Index one) { return borrowed_[one] != Borrowed::none; };
  if (std::ranges::all_of(latest, is_borrowed)) return true;
  if (!ask_.is_elastic) latest = latest.last(1);
  return has_legal_order(latest, list_related_victims(latest));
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
  if (ask_.quota.within == kNoQueue || candidate.charge.limits_only || candidate.is_idle()) return;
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
  if (ask_.quota.within == kNoQueue || charge.limits_only || ask_.candidates[index].is_idle()) {
    return Borrowed::wholly;
  }
  return accounts_.how_borrowed(charge, ask_.quota.queue);
}

// The largest other victims that share a guarantee with the latest.
std::vector<VictimMarks::Index> VictimMarks::list_related_victims(
    std::span<const Index> latest) const {
  constexpr std::size_t kMostExamined = 64;
  constexpr std::size_t kMostReordered = 16;
  const auto top_of = [&](Index each) {
    return accounts_.tree()[charge_of(each).scope.queue].path.back();
  };
  std::vector<Index> related;
  for (const Index victim : reclaimed_ | std::views::values | std::views::take(kMostExamined)) {
    if (related.size() == kMostReordered) break;
    if (top_of(victim) == top_of(latest.back()) && std::ranges::count(latest, victim) == 0) {
      related.push_back(victim);
    }
  }
  return related;
}

std::vector<VictimMarks::Index> VictimMarks::list_gang(Index index) const {
  const Index leader = leader_of_[index].value_or(index);
  std::vector<Index> members = ask_.candidates[leader].followers;
  members.push_back(leader);
  return members;
}

// Whether the queue would be borrowing with the victims `together` charged again. An elastic member
// is judged together with its gang's minimum, since the whole gang could go if that is borrowed.
bool VictimMarks::could_go_last(Index index, std::span<const Index> together) {
  Charge judged{charge_of(index).scope};
  for (const Index each : list_gang(index)) {
    const bool counts = !ask_.is_elastic || each == index || !leader_of_[each];
    if (counts && !charge_of(each).limits_only) judged.amounts += charge_of(each).amounts;
  }
  for (const Index each : together) accounts_.add(charge_of(each));
  const bool is_borrowed = accounts_.how_borrowed(judged, ask_.quota.queue) != Borrowed::none;
  for (const Index each : together) accounts_.remove(charge_of(each));
  return is_borrowed || charge_of(index).limits_only;
}

// Builds the order from its end, by charging again whichever victims could be evicted last. More
// use never ends a queue's borrowing, so no choice is wrong. The `others` are known to have a
// legal order, so the search is over once those in doubt have their places.
bool VictimMarks::has_legal_order(std::span<const Index> in_doubt, std::span<const Index> others) {
  std::vector<Index> unordered(in_doubt.rbegin(), in_doubt.rend());
  std::ranges::copy(others, std::back_inserter(unordered));
  std::set<Index> ordered;
  const auto is_ordered = [&](Index index) { return ordered.contains(index); };
  const auto put_last = [&](Index index) {
    const std::optional<Index> leader = leader_of_[index];
    if (ask_.is_elastic && leader && is_victim_[*leader] && !is_ordered(*leader)) return false;
    std::vector<Index> together = ask_.is_elastic ? std::vector{index} : list_gang(index);
    std::erase_if(together, [this](Index each) { return !is_victim_[each]; });
    if (!could_go_last(index, together)) return false;
    for (const Index each : together) accounts_.add(charge_of(each));
    ordered.insert(together.begin(), together.end());
    return true;
  };
  while (!std::ranges::all_of(in_doubt, is_ordered) && std::ranges::any_of(unordered, put_last)) {
    std::erase_if(unordered, is_ordered);
  }
  for (const Index index : ordered) accounts_.remove(charge_of(index));
  return std::ranges::all_of(in_doubt, is_ordered);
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
