#include "placement/actions/hints.h"

#include <algorithm>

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

Gang* Hints::find_helped(EquivalenceClass& equivalents, const Gang::SortKey& from) {
  const auto rest = std::span(equivalents.members)
                        .subspan(static_cast<std::size_t>(
                            std::ranges::lower_bound(equivalents.members, from, {},
                                                     &Member::sort_key) -
                            equivalents.members.begin()));
  const Member& first = rest.front();
  if (equivalents.slots == nullptr || first.gang->members.empty()) return first.gang;
  forget_if_changed();
  Prospects prospects = assess(equivalents, *first.gang);
  if (equivalents.is_preempting) {
    return fits(equivalents, first.size, prospects) ||
                   (prospects.has_free_slots && has_freed_capacity(*first.gang, *equivalents.slots))
               ? first.gang
               : nullptr;
  }

  const bool may_evict = may_preempt(equivalents, first);
  const bool has_precedence = may_take_precedence(equivalents, first);
  const std::array may_wait = {prospects.within_limits && may_reserve(equivalents, first, false),
                               prospects.within_limits != kAnySize &&
                                   may_reserve(equivalents, first, true)};
  if (!prospects.has_free_slots && !may_evict && !has_precedence && !may_wait[0] && !may_wait[1]) {
    return nullptr;
  }
  for (const auto& [search, is_wanted] :
       {std::pair(Search::attempt, true), std::pair(Search::placement, true),
        std::pair(Search::preemption, may_evict), std::pair(Search::precedence, has_precedence),
        std::pair(Search::reservation, may_wait[0] || may_wait[1])}) {
    if (is_wanted) parts_.queue.expire_failures(equivalents, search, cycle_.now);
  }

  // The first gang that a failure answers for will repeat that search for the others.
  Time retry_at = kNever;
  const auto has_yet_to = [&](Search search, const Member& member) {
    const FailedSearch* failure = find_answer(equivalents, search, member);
    if (failure == nullptr) return true;
    if (const Time at = parts_.queue.repeat_time_of(*failure); at < retry_at) {
      parts_.queue.retry(*member.gang, retry_at = at, cycle_.now);
    }
    return false;
  };
  const auto is_helped = [&](const Member& member) {
    const bool is_over = !prospects.within_limits || !member.size.least.fits_in(*prospects.within_limits);
    return ((fits(equivalents, member.size, prospects) && has_yet_to(Search::placement, member)) ||
            (may_evict && has_yet_to(Search::preemption, member)) ||
            (may_wait.at(is_over ? 1 : 0) && has_yet_to(Search::reservation, member)) ||
            (has_precedence && has_yet_to(Search::precedence, member))) &&
           has_yet_to(Search::attempt, member);
  };
  const auto helped = std::ranges::find_if(rest, is_helped);
  return helped == rest.end() ? nullptr : helped->gang;
}

bool Hints::could_fit(const Gang& classified) {
  const EquivalenceClass& equivalents = *classified.equivalents;
  if (equivalents.slots == nullptr || equivalents.is_preempting) return true;
  forget_if_changed();
  Prospects prospects = assess(equivalents, classified);
  const auto member =
      std::ranges::lower_bound(equivalents.members, classified.sort_key, {}, &Member::sort_key);
  return fits(equivalents, member->size, prospects);
}

// Capacity and quota only shrink during a round, so this is needed only to skip more gangs.
void Hints::forget_if_changed() {
  const std::int64_t pods = parts_.state.accounting().count_pods();
  evicting_until_ = parts_.preempt.evicting_until(cycle_.now);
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

Hints::Prospects Hints::assess(const EquivalenceClass& equivalents, const Gang& first) {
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
  if (prospects.has_free_slots && !equivalents.key->is_unique()) {
    prospects.binding_heads = list_heads_keeping_capacity_from(first, cycle_, parts_.state,
                                                               parts_.reservations);
  }
  return prospects;
}

// Returns nothing if the GPUs alone exceed a limit.
std::optional<Size> Hints::find_limits(const EquivalenceClass& equivalents) {
  const EquivalenceKey& key = *equivalents.key;
  const Accounts& accounts = parts_.state.accounting().accounts();
  if (key.queue >= accounts.tree().queues().size()) return kAnySize;
  std::optional<Headroom>& headroom = quota_of(key.queue).headroom.at(key.non_preemptible ? 1 : 0);
  if (!headroom) headroom = accounts.headroom({key.queue, key.non_preemptible});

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

bool Hints::fits(const EquivalenceClass& equivalents, const GangSize& size, Prospects& prospects) {
  if (!prospects.has_free_slots || !size.least.fits_in(*prospects.within_limits)) return false;
  if (size.stay <= prospects.longer_than || size.stay > prospects.up_to ||
      prospects.free == nullptr) {
    // The heads that a gang would delay are the same for all stays between two of their starts.
    prospects.longer_than = size.stay == Duration::max() ? size.stay - 1ms : -1ms;
    prospects.up_to = size.stay == Duration::max() ? size.stay : Duration::max() - 1ms;
    for (const Reservation* head : prospects.binding_heads) {
      if (head->due_at() == kNever || size.stay == Duration::max()) continue;
      const Duration until_due = head->due_at() - cycle_.now;
      if (size.stay > until_due) {
        prospects.longer_than = std::max(prospects.longer_than, until_due);
      } else {
        prospects.up_to = std::min(prospects.up_to, until_due);
      }
    }
    prospects.free = &free_beside(*equivalents.slots,
                                  list_delayed(prospects.binding_heads, size.stay, cycle_.now));
  }
  return fits_in_any(size.least, *prospects.free);
}

const Hints::FreeSizes& Hints::free_beside(const SlotsNeeded& slots, const HeadSet& heads) {
  const auto [entry, is_new] = capacities_[&slots].beside.try_emplace(heads);
  if (!is_new) return entry->second;
  parts_.reservations.stop_withholding();
  parts_.reservations.withhold_on(parts_.planner.nodes().of(slots.request).open, nullptr, heads, cycle_.now);
  return entry->second = list_free(slots);
}

Hints::FreeSizes Hints::list_free(const SlotsNeeded& slots) {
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

bool Hints::may_preempt(EquivalenceClass& equivalents, const Member& first) {
  const std::uint64_t revision = parts_.state.accounting().revision_of(equivalents.key->queue);
  if (std::exchange(equivalents.grounds_as_of, revision) != revision) {
    const std::int64_t count = equivalents.slots->count;
    const Amounts demand(equivalents.gpu_parts, first.size.least.cpu_milli * count,
                         first.size.least.memory_bytes * count);
    equivalents.has_grounds = parts_.preempt.has_grounds(*first.gang, demand, cycle_.now);
  }
  if (equivalents.has_grounds && evicting_until_) {
    parts_.queue.retry(*first.gang, *evicting_until_, cycle_.now);
    return false;
  }
  return equivalents.has_grounds;
}

bool Hints::may_reserve(const EquivalenceClass& equivalents, const Member& first,
                        bool is_over_limit) {
  const EquivalenceKey& key = *equivalents.key;
  if (key.is_scavenger || !equivalents.lacks_its_minimum) return false;
  if (first.gang->queue != key.queue) return true;
  const bool is_overdue = cycle_.now >= first.waits_since + parts_.state.settings().max_wait;
  bool& is_closed = is_over_limit
                        ? quota_of(key.queue).has_all_its_heads
                        : capacities_[equivalents.slots].has_all_its_heads.at(is_overdue ? 1 : 0);
  is_closed = is_closed || !parts_.backfill.has_place_for_head(
                               *first.gang, equivalents.slots->request, is_over_limit, cycle_);
  return !is_closed;
}

bool Hints::may_take_precedence(const EquivalenceClass& equivalents, const Member& first) {
  if (equivalents.key->is_scavenger || !equivalents.lacks_its_minimum ||
      cycle_.now < first.waits_since + parts_.state.settings().max_wait) {
    return false;
  }
  bool& is_closed = quota_of(first.gang->queue).has_no_precedence_to_give;
  is_closed = is_closed || !parts_.backfill.has_precedence_to_give(*first.gang, cycle_.now);
  return !is_closed;
}

}  // namespace weft
