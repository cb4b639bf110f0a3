// The queueing hints of one round: whether an attempt could place a gang, let it evict, or get it a
// reservation. Each test is a necessary condition that takes no search, and its result is shared by
// all the gangs that need the same. So a change wakes only the gangs that it could help.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "placement/actions/backfill.h"
#include "placement/actions/preempt.h"
#include "placement/queue/round.h"

namespace weft {

class Hints final : public QueueingHints {
 public:
  struct Parts {
    const State& state;
    Reservations& reservations;
    Planner& planner;
    UsableNodes& usable_nodes;
    SchedulingQueue& queue;
    Preempt& preempt;
    const Backfill& backfill;
  };

  Hints(Parts parts, const Cycle& cycle) : parts_(parts), cycle_(cycle) {}

  Gang* find_helped(EquivalenceClass& equivalents, const Gang::SortKey& from) override;
  bool could_fit(const Gang& classified) override;

 private:
  using Member = EquivalenceClass::Member;
  // The sizes that are free, on nodes of which one domain has enough. None fits in another.
  using FreeSizes = std::vector<Size>;

  // What is known about the gangs that need the same slots.
  struct Capacity {
    std::optional<FreeSizes> ignoring_reservations;
    std::map<HeadSet, FreeSizes> beside;  // With preemptions and those heads withheld.
    std::array<bool, 2> has_all_its_heads{};  // For gangs that are not overdue, and that are.
  };
  // What is known about one queue.
  struct Quota {
    std::array<std::optional<Headroom>, 2> headroom;  // For preemptible work, and for the rest.
    bool has_all_its_heads = false;
    bool has_no_precedence_to_give = false;
  };
  // What a class could get, before the size of each gang is looked at.
  struct Prospects {
    std::optional<Size> within_limits;  // The largest size of a main member that they allow.
    bool has_free_slots = false;
    std::vector<const Reservation*> binding_heads;
    // The last answer of `free_beside`, and the stays for which it holds.
    const FreeSizes* free = nullptr;
    Duration longer_than{};
    Duration up_to{};
  };

  void forget_if_changed();
  Prospects assess(const EquivalenceClass& equivalents, const Gang& first);
  std::optional<Size> find_limits(const EquivalenceClass& equivalents);
  bool fits(const EquivalenceClass& equivalents, const GangSize& size, Prospects& prospects);
  const FreeSizes& free_beside(const SlotsNeeded& slots, const HeadSet& heads);
  FreeSizes list_free(const SlotsNeeded& slots);
  bool has_freed_capacity(const Gang& preemptor, const SlotsNeeded& slots);
  bool may_preempt(EquivalenceClass& equivalents, const Member& first);
  bool may_reserve(const EquivalenceClass& equivalents, const Member& first, bool is_over_limit);
  bool may_take_precedence(const EquivalenceClass& equivalents, const Member& first);
  Quota& quota_of(QueueId queue);

  const Parts parts_;
  const Cycle& cycle_;
  std::int64_t pods_ = -1;  // The number that had allocations when the capacity was looked at.
  std::unordered_map<const SlotsNeeded*, Capacity> capacities_;
  std::vector<Quota> quotas_;
  std::optional<Time> evicting_until_;
};

}  // namespace weft
