// The queueing hints of one round: whether an attempt could place a gang, let it move or evict
// pods, or get it a reservation. Each test is a necessary condition that takes no search, and its
// result is shared by all the gangs that need the same. So a change wakes only the gangs that it
// could help.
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

  bool may_help(EquivalenceClass& equivalents) override;
  Gang* find_helped(EquivalenceClass& equivalents, const Gang::SortKey& from) override;
  bool could_fit(const Gang& classified) override;

 private:
  using Member = EquivalenceClass::Member;
  // The sizes that are free, on nodes of which one domain has enough. None fits in another.
  using FreeSizes = std::vector<Size>;

  // What is known about the gangs that need the same slots.
  struct Capacity {
    std::optional<FreeSizes> ignoring_reservations;
    // With preemptions, and those heads and windows, withheld.
    std::map<std::pair<HeadSet, WindowSet>, FreeSizes> beside;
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
    std::optional<Search> victim_search;
    bool may_move_pods = false;
    bool may_wait_for_capacity = false;
    bool may_wait_for_quota = false;
    bool may_take_precedence = false;

    bool any() const {
      return has_free_slots || victim_search || may_move_pods || may_wait_for_capacity ||
             may_wait_for_quota || may_take_precedence;
    }
  };
  // The capacity that is free for the gangs of one class, which depends on how long each stays.
  struct FreeByStay {
    std::optional<std::vector<const Reservation*>> binding_heads;
    // The last answer, and the stays for which it holds.
    const FreeSizes* free = nullptr;
    Duration longer_than{};
    Duration up_to{};
  };

  void forget_if_changed();
  Prospects assess_capacity(const EquivalenceClass& equivalents);
  Prospects assess(EquivalenceClass& equivalents);
  std::optional<Size> find_limits(const EquivalenceClass& equivalents);
  bool fits(const EquivalenceClass& equivalents, const Member& member, const Prospects& prospects,
            FreeByStay& known);
  const FreeSizes& free_beside(const SlotsNeeded& slots, const HeadSet& heads,
                               const WindowSet& windows);
  FreeSizes list_free(const SlotsNeeded& slots) const;
  bool has_freed_capacity(const Gang& preemptor, const SlotsNeeded& slots);
  std::optional<Search> find_victim_search(EquivalenceClass& equivalents);
  bool may_move_pods_for(const EquivalenceClass& equivalents);
  bool has_place_for_head(const EquivalenceClass& equivalents, bool is_over_limit, bool is_overdue);
  bool has_precedence_to_give(const EquivalenceClass& equivalents);
  Quota& quota_of(QueueId queue);

  const Parts parts_;
  const Cycle& cycle_;
  Cycle with_all_heads_;  // For a round that does not reorder the heads.
  std::optional<std::uint64_t> with_all_heads_as_of_;
  std::int64_t pods_ = -1;  // The number that had allocations when the capacity was looked at.
  std::unordered_map<const SlotsNeeded*, Capacity> capacities_;
  std::vector<Quota> quotas_;
  std::optional<std::int64_t> parts_to_consolidate_;
};

}  // namespace weft
