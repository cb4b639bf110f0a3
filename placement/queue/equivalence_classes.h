// Groups the waiting gangs that are equivalent. A round looks at each class rather than at each
// gang, and the gangs of a class share their failed searches.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "placement/queue/failed_search.h"

namespace weft {

// A gang cannot be placed unless one domain has room for `count` pods with this request.
struct SlotsNeeded {
  Request request;  // Without its size.
  Layout layout;    // Only the required level.
  int count = 0;

  auto operator<=>(const SlotsNeeded&) const = default;
};

struct EquivalenceClass {
  struct Member {
    Gang::SortKey sort_key;
    Gang* gang = nullptr;
    GangSize size;
  };

  // A round reads these of every class, so they lie together.
  // It is null if the free capacity does not show whether a gang could be placed, as when capacity
  // is reserved for its members. Classes that need the same point to the same object.
  const SlotsNeeded* slots = nullptr;
  std::int64_t gpu_parts = 0;  // The least that a gang is charged.
  QueueId queue = kNoQueue;
  Time waits_since;  // Of the gang that has waited longest, or sooner.
  // The victim search that the gangs have grounds for, as of that revision of their queue's usage.
  std::uint64_t grounds_as_of = 0;
  std::optional<Search> grounds;
  bool awaits_a_repeat = false;  // That search has failed for all, and a timer will repeat it.
  bool non_preemptible = false;
  bool is_preempting = false;
  bool may_reserve = false;

  const EquivalenceKey* key = nullptr;
  std::size_t position = 0;     // In `EquivalenceClasses::all`.
  std::vector<Member> members;  // In order.
  std::vector<FailedSearch> failures;
};

class EquivalenceClasses {
 public:
  // The class exists at least until `drop_empty`.
  EquivalenceClass& find_or_add(const Gang& gang, const GangStatus& status);

  // `stay` is how long the gang would keep its capacity, which decides whether it can backfill.
  void add(Gang& gang, const GangStatus& status, Duration stay);
  // Call this before the gang's sort key changes.
  void remove(Gang& gang);
  void drop_empty();
  void forget_failures();

  // In no particular order. Some may be empty.
  std::span<EquivalenceClass* const> all() const { return all_; }

 private:
  void describe_needs(EquivalenceClass& own, const GangStatus& status);
  void drop_slots(EquivalenceClass& own);

  std::map<EquivalenceKey, EquivalenceClass> classes_;
  std::map<SlotsNeeded, int> slots_;  // With the number of classes that point to each.
  std::vector<EquivalenceClass*> all_;
  std::vector<EquivalenceClass*> maybe_empty_;
};

}  // namespace weft
