#include "placement/queue/equivalence_classes.h"

#include <algorithm>
#include <utility>

#include "placement/search/shapes.h"

namespace weft {
namespace {

using Member = EquivalenceClass::Member;

// Returns nothing if the gang could be given capacity that is not free, or if other members than
// those of its next ask could be placed.
std::optional<SlotsNeeded> find_slots_needed(const GangStatus& status, const GangAsk& ask) {
  if (status.has_special_needs() || !status.holders().empty() ||
      status.has_reservation(Reservation::Kind::member)) {
    return std::nullopt;
  }
  const MainMembers main = find_main_members(ask);
  SlotsNeeded slots{without_size(main.least), {.required = ask.layout.required}, main.count};
  const std::vector<Pod*>& members = status.available();
  if (std::ssize(members) == status.needed()) {
    return ask.members.size() == members.size() ? std::optional(std::move(slots)) : std::nullopt;
  }
  const bool are_alike = std::ranges::all_of(members, [&](const Pod* pod) {
    return all_but_size(pod->spec.request) == all_but_size(main.least);
  });
  slots.count = std::max(status.needed(), 1);
  return are_alike ? std::optional(std::move(slots)) : std::nullopt;
}

}  // namespace

EquivalenceClass& EquivalenceClasses::find_or_add(const Gang& gang, const GangStatus& status) {
  const auto [entry, is_new] = classes_.try_emplace(EquivalenceKey::of(gang, status));
  EquivalenceClass& own = entry->second;
  if (is_new) {
    own.key = &entry->first;
    own.queue = gang.queue;
    own.non_preemptible = gang.non_preemptible;
    own.position = all_.size();
    all_.push_back(&own);
    maybe_empty_.push_back(&own);
  }
  return own;
}

void EquivalenceClasses::add(Gang& gang, const GangStatus& status, Duration stay) {
  // Capacity does not help such a gang, and whatever would help marks it as changed.
  if (status.not_ready_reason() || !gang.queue_problem.empty() || status.is_stopped()) return;
  EquivalenceClass& own = find_or_add(gang, status);
  if (own.members.empty()) describe_needs(own, status);
  own.waits_since = std::min(own.waits_since, gang.first_seen_waiting());
  own.awaits_a_repeat = false;
  own.members.insert(std::ranges::upper_bound(own.members, gang.sort_key, {}, &Member::sort_key),
                     {gang.sort_key, &gang, GangSize::of(status, stay)});
  gang.equivalents = &own;
}

void EquivalenceClasses::describe_needs(EquivalenceClass& own, const GangStatus& status) {
  drop_slots(own);
  own.is_preempting = status.has_reservation(Reservation::Kind::preemption);
  own.may_reserve = !own.key->is_scavenger && status.shortfall(status.stage()) > 0;
  own.waits_since = kNever;
  const std::optional<GangAsk> ask = status.ask_for_next();
  std::optional<SlotsNeeded> slots = ask ? find_slots_needed(status, *ask) : std::nullopt;
  if (!slots) return;
  own.gpu_parts =
      slots->count * least_gpu_parts(slots->request.resources, slots->request.isolation);
  const auto entry = slots_.try_emplace(*std::move(slots)).first;
  ++entry->second;
  own.slots = &entry->first;
}

void EquivalenceClasses::drop_slots(EquivalenceClass& own) {
  if (own.slots == nullptr) return;
  const auto entry = slots_.find(*std::exchange(own.slots, nullptr));
  --entry->second;
}

void EquivalenceClasses::remove(Gang& gang) {
  EquivalenceClass* own = std::exchange(gang.equivalents, nullptr);
  if (own == nullptr) return;
  own->members.erase(std::ranges::lower_bound(own->members, gang.sort_key, {}, &Member::sort_key));
  own->awaits_a_repeat = false;
  if (own->members.empty()) maybe_empty_.push_back(own);
}

void EquivalenceClasses::drop_empty() {
  if (maybe_empty_.empty()) return;
  std::ranges::sort(maybe_empty_, {}, &EquivalenceClass::position);
  maybe_empty_.erase(std::ranges::unique(maybe_empty_).begin(), maybe_empty_.end());
  for (EquivalenceClass* own : std::exchange(maybe_empty_, {})) {
    if (!own->members.empty()) continue;
    drop_slots(*own);
    all_.back()->position = own->position;
    all_[own->position] = all_.back();
    all_.pop_back();
    classes_.erase(classes_.find(*own->key));
  }
  std::erase_if(slots_, [](const auto& each) { return each.second == 0; });
}

void EquivalenceClasses::forget_failures() {
  for (auto& [key, each] : classes_) {
    each.failures.clear();
    each.awaits_a_repeat = false;
  }
}

}  // namespace weft
