#include "placement/actions/hints.h"

#include <algorithm>
#include <utility>

#include "placement/actions/consolidate.h"
#include "placement/actions/queue_heads.h"

namespace weft {
namespace {

constexpr Size kAnySize{kMaxAmount, kMaxAmount};

bool fits_in_any(const Size& size, std::span<const Size> free) {
  return std::ranges::any_of(free, [&](const Size& each) { return size.fits_in(each); });
}

const FailedSearch* find_answer(const EquivalenceClass& equivalents, Search search,
                                const EquivalenceClass::Member& member) {
  for (const FailedSearch& failure : equivalents.failures) {
    if (failure.search == search && failure.answers_for(member.sort_key.arrival, member.size)) {
      return &failure;
    }
  }
  return nullptr;
}

}  // namespace

bool Hints::may_help(EquivalenceClass& equivalents) {
  return equivalents.slots == nullptr || parts_.queue.reorders_heads() || assess(equivalents).any();
}

Gang* Hints::find_helped(EquivalenceClass& equivalents, const Gang::SortKey& from) {
  std::vector<Member>& members = equivalents.members;
  const Prospects prospects = equivalents.slots == nullptr ? Prospects() : assess(equivalents);
  if (equivalents.slots != nullptr && !prospects.any()) return nullptr;
  const std::span rest(std::ranges::lower_bound(members, from, {}, &Member::sort_key),
                       members.end());
  const Member& first = rest.front();
  if (equivalents.slots == nullptr) return first.gang;
  FreeByStay known;
  if (equivalents.is_preempting) {
    const bool is_helped = has_freed_capacity(*first.gang, *equivalents.slots) ||
                           fits(equivalents, first, prospects, known);
    return is_helped ? first.gang : nullptr;
  }

  parts_.queue.expire_failures(equivalents, cycle_.now);
  // The first gang that a failure answers for will repeat that search for the others.
  Time retry_at = kNever;
  bool has_unanswered_search = rest.size() < members.size();
  const auto has_yet_to = [&](Search search, const Member& member) {
    const FailedSearch* failure = find_answer(equivalents, search, member);
    if (failure == nullptr) {
      has_unanswered_search = has_unanswered_search || search == prospects.victim_search;
      return true;
    }
    if (const Time at = parts_.queue.repeat_time_of(*failure); at < retry_at) {
      retry_at = at;
      parts_.queue.retry(*member.gang, at, cycle_.now);
    }
    return false;
  };
  const auto is_helped = [&](const Member& member) {
    const bool is_within_limits =
        prospects.within_limits && member.size.least.fits_in(*prospects.within_limits);
    const bool may_wait =
        is_within_limits ? prospects.may_wait_for_capacity : prospects.may_wait_for_quota;
    return ((prospects.victim_search && has_yet_to(*prospects.victim_search, member)) ||
            (fits(equivalents, member, prospects, known) &&
             has_yet_to(Search::placement, member)) ||
            (prospects.may_move_pods && has_yet_to(Search::consolidation, member)) ||
            (may_wait && has_yet_to(Search::reservation, member)) ||
            (prospects.may_take_precedence && has_yet_to(Search::precedence, member))) &&
           has_yet_to(Search::attempt, member);
  };
  const auto helped = std::ranges::find_if(rest, is_helped);
  if (helped != rest.end()) return helped->gang;
  if (prospects.victim_search && !has_unanswered_search && retry_at != kNever) {
    equivalents.awaits_a_repeat = true;
  }
  return nullptr;
}

bool Hints::could_fit(const Gang& classified) {
  const EquivalenceClass& equivalents = *classified.equivalents;
  if (equivalents.slots == nullptr || equivalents.is_preempting ||
      equivalents.queue != classified.queue) {
    return true;
  }
  const auto member =
      std::ranges::lower_bound(equivalents.members, classified.sort_key, {}, &Member::sort_key);
  FreeByStay known;
  return fits(equivalents, *member, assess_capacity(equivalents), known);
}

// Capacity and quota only shrink during a round, so this is needed only to skip more gangs.
void Hints::forget_if_changed() {
  const std::int64_t pods = parts_.state.accounting().count_pods();
  if (std::exchange(pods_, pods) == pods) return;
  for (auto& [slots, capacity] : capacities_) {
    capacity.ignoring_reservations.reset();
    capacity.beside.clear();
  }
  for (Quota& quota : quotas_) quota.headroom = {};
}

Hints::Quota& Hints::quota_of(QueueId queue) {
  quotas_.resize(parts_.state.accounting().tree().queues().size());
  return quotas_[queue];
}

Hints::Prospects Hints::assess_capacity(const EquivalenceClass& equivalents) {
  forget_if_changed();
  // A preemptor's own reservation is charged to its queue.
  Prospects prospects{.within_limits =
                          equivalents.is_preempting ? kAnySize : find_limits(equivalents)};
  if (!prospects.within_limits) return prospects;
  std::optional<FreeSizes>& free = capacities_[equivalents.slots].ignoring_reservations;
  if (!free) {
    parts_.reservations.stop_withholding();
    free = list_free(*equivalents.slots);
  }
  prospects.has_free_slots = !free->empty();
  return prospects;
}

Hints::Prospects Hints::assess(EquivalenceClass& equivalents) {
  // Such a class is about to go, since new settings mark every gang as changed.
  if (equivalents.queue >= parts_.state.accounting().tree().queues().size()) return {};
  Prospects prospects = assess_capacity(equivalents);
  if (equivalents.is_preempting) return prospects;
  prospects.victim_search = find_victim_search(equivalents);
  if (!equivalents.may_reserve) return prospects;
  prospects.may_move_pods = prospects.within_limits && may_move_pods_for(equivalents);
  if (equivalents.members.empty() || !equivalents.members.front().sort_key.may_reserve()) {
    return prospects;
  }
  const bool is_overdue = cycle_.now - parts_.state.settings().max_wait >= equivalents.waits_since;
  prospects.may_wait_for_capacity =
      prospects.within_limits && has_place_for_head(equivalents, false, is_overdue);
  prospects.may_wait_for_quota =
      prospects.within_limits != kAnySize && has_place_for_head(equivalents, true, is_overdue);
  prospects.may_take_precedence = is_overdue && has_precedence_to_give(equivalents);
  return prospects;
}

// Returns nothing if the GPUs alone exceed a limit.
std::optional<Size> Hints::find_limits(const EquivalenceClass& equivalents) {
  std::optional<Headroom>& headroom =
      quota_of(equivalents.queue).headroom.at(equivalents.non_preemptible ? 1 : 0);
  if (!headroom) {
    headroom = parts_.state.accounting().accounts().headroom(
        {equivalents.queue, equivalents.non_preemptible});
  }

  Size most = kAnySize;
  bool depends_on_models = false;
  for (const Headroom::Bound& bound : headroom->bounds()) {
    const std::int64_t left = std::max<std::int64_t>(bound.left(), 0);
    if (bound.depends_on_models() || bound.dimension >= kFirstModel) {
      depends_on_models = true;
    } else if (bound.dimension == kGpu) {
      if (left < equivalents.gpu_parts) return std::nullopt;
    } else {
      std::int64_t& each = bound.dimension == kCpu ? most.cpu_milli : most.memory_bytes;
      each = std::min(each, left / equivalents.slots->count);
    }
  }
  if (!depends_on_models || equivalents.gpu_parts == 0) return most;
  std::int64_t left = 0;
  for (const Dimensions kind : parts_.usable_nodes.of(equivalents.slots->request).gpu_kinds) {
    left += std::clamp<std::int64_t>(headroom->gpus_left(kind), 0, equivalents.gpu_parts);
  }
  return left < equivalents.gpu_parts ? std::nullopt : std::optional(most);
}

bool Hints::fits(const EquivalenceClass& equivalents, const Member& member,
                 const Prospects& prospects, FreeByStay& known) {
  const GangSize& size = member.size;
  if (!prospects.has_free_slots || !size.least.fits_in(*prospects.within_limits)) return false;
  if (!known.binding_heads) {
    known.binding_heads.emplace();
    if (!equivalents.key->is_unique()) {
      known.binding_heads =
          list_heads_keeping_capacity_from(*member.gang, cycle_, parts_.state, parts_.reservations);
    }
  }
  if (size.stay <= known.longer_than || size.stay > known.up_to || known.free == nullptr) {
    // The heads that a gang would delay are the same for all stays between two of their starts.
    known.longer_than = size.stay == Duration::max() ? size.stay - 1ms : -1ms;
    known.up_to = size.stay == Duration::max() ? size.stay : Duration::max() - 1ms;
    const auto divide_at = [&](Time due) {
      if (due == kNever || size.stay == Duration::max()) return;
      const Duration until_due = due - cycle_.now;
      if (size.stay > until_due) {
        known.longer_than = std::max(known.longer_than, until_due);
      } else {
        known.up_to = std::min(known.up_to, until_due);
      }
    };
    for (const Reservation* head : *known.binding_heads) divide_at(head->due_at());
    const WindowReservations& windows = parts_.reservations.windows();
    for (const WindowReservation& window : windows.all()) divide_at(window.from);
    const WindowSet binding =
        equivalents.key->is_unique()
            ? WindowSet()
            : windows.list_binding(equivalents.queue, equivalents.key->is_scavenger, cycle_.now,
                                   size.stay);
    known.free = &free_beside(*equivalents.slots,
                              list_delayed(*known.binding_heads, size.stay, cycle_.now), binding);
  }
  return fits_in_any(size.least, *known.free);
}

const Hints::FreeSizes& Hints::free_beside(const SlotsNeeded& slots, const HeadSet& heads,
                                           const WindowSet& windows) {
  const auto [entry, is_new] = capacities_[&slots].beside.try_emplace({heads, windows});
  if (!is_new) return entry->second;
  parts_.reservations.stop_withholding();
  parts_.reservations.withhold_on(parts_.planner.nodes().of(slots.request).open, nullptr, heads,
                                  windows, cycle_.now);
  return entry->second = list_free(slots);
}

Hints::FreeSizes Hints::list_free(const SlotsNeeded& slots) const {
  NodeIndex& index = parts_.planner.nodes();
  const NodeIndex::Entry& nodes = index.of(slots.request);
  if (nodes.open.size() == 0) return {};
  if (slots.count > 1) {
    const Network& network = parts_.planner.networks().for_layout(slots.layout);
    if (index.count_slots_in_a_domain(nodes, slots.request, network, slots.layout, slots.count) <
        slots.count) {
      return {};
    }
  }
  FreeSizes sizes;
  nodes.open.for_each([&](NodeId id) {
    const Size free{index.free_on(id).cpu_milli, index.free_on(id).memory_bytes};
    if (fits_in_any(free, sizes)) return;
    std::erase_if(sizes, [&](const Size& each) { return each.fits_in(free); });
    sizes.push_back(free);
  });
  return sizes;
}

// Whether some of the capacity that is reserved for the preemptor is free.
bool Hints::has_freed_capacity(const Gang& preemptor, const SlotsNeeded& slots) {
  const Reservation* own = parts_.reservations.find(preemptor, Reservation::Kind::preemption);
  if (own == nullptr) return true;
  parts_.reservations.stop_withholding();
  const NodeBits& open = parts_.planner.nodes().of(slots.request).open;
  return std::ranges::any_of(own->allocations,
                             [&](const Allocation& each) { return open.contains(each.node); });
}

std::optional<Search> Hints::find_victim_search(EquivalenceClass& equivalents) {
  const std::uint64_t revision = parts_.state.accounting().revision_of(equivalents.queue);
  if (equivalents.grounds_as_of != revision && !equivalents.members.empty()) {
    const auto grounds_for = [&](const Amounts& demand) {
      return parts_.preempt.find_grounds(*equivalents.members.front().gang, demand, cycle_.now);
    };
    // Work without GPUs is judged by its size, and none has better grounds than the smallest.
    std::optional<Search> grounds = grounds_for({equivalents.gpu_parts, 1, 0});
    if (equivalents.gpu_parts == 0) grounds = std::max(grounds, grounds_for({0, 0, 1}));
    if (std::exchange(equivalents.grounds, grounds) != grounds) equivalents.awaits_a_repeat = false;
    equivalents.grounds_as_of = revision;
  }
  if (!equivalents.grounds || equivalents.awaits_a_repeat) return std::nullopt;
  const std::optional<Time> until = parts_.preempt.evicting_until(cycle_.now);
  if (until && !equivalents.members.empty()) {
    parts_.queue.retry(*equivalents.members.front().gang, *until, cycle_.now);
  }
  return until ? std::nullopt : equivalents.grounds;
}

bool Hints::may_move_pods_for(const EquivalenceClass& equivalents) {
  if (parts_.state.accounting().movable().empty() || !parts_.state.settings().evictions) {
    return false;
  }
  if (!parts_to_consolidate_) {
    parts_.reservations.stop_withholding();
    parts_to_consolidate_ = count_parts_to_consolidate(parts_.state);
  }
  return equivalents.gpu_parts <= *parts_to_consolidate_;
}

bool Hints::has_place_for_head(const EquivalenceClass& equivalents, bool is_over_limit,
                               bool is_overdue) {
  bool& is_closed = is_over_limit
                        ? quota_of(equivalents.queue).has_all_its_heads
                        : capacities_[equivalents.slots].has_all_its_heads.at(is_overdue ? 1 : 0);
  if (is_closed) return false;
  const bool reorders_heads = parts_.queue.reorders_heads();
  if (!reorders_heads && with_all_heads_as_of_ != parts_.reservations.count_head_changes()) {
    with_all_heads_as_of_ = parts_.reservations.count_head_changes();
    with_all_heads_ = parts_.backfill.pass_all_heads(cycle_.now);
  }
  is_closed = !parts_.backfill.has_place_for_head(
      {equivalents.queue, equivalents.slots->request, is_over_limit, is_overdue},
      reorders_heads ? cycle_ : with_all_heads_);
  return !is_closed;
}

bool Hints::has_precedence_to_give(const EquivalenceClass& equivalents) {
  bool& is_closed = quota_of(equivalents.queue).has_no_precedence_to_give;
  is_closed = is_closed || !parts_.backfill.has_precedence_to_give(equivalents.queue, cycle_.now);
  return !is_closed;
}

}  // namespace weft
