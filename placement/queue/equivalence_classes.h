// Groups the waiting gangs that are equivalent and would run equally long. Freed capacity is
// offered only to the first gang of each class, so a round costs one attempt for each kind of work,
// however much of it waits.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "placement/queue/equivalence_key.h"

namespace weft {

class EquivalenceClasses {
 public:
  // `runs_for` is how long the gang would keep its capacity, which decides whether it can backfill.
  void add(Gang& gang, const GangStatus& status, Duration runs_for, Time now);
  // Call this before the gang's sort key changes.
  void remove(const Gang& gang);

  void add_firsts_to(GangsInOrder& round) const;
  // The next gang of the same class. It is null if the gang is the last, or is in no class.
  Gang* behind(const Gang& gang) const;
  // The gang's total demand. It is null if the gang is unique, or is in no class.
  const Amounts* demand_if_plain(const Gang& gang) const;

 private:
  struct Class {
    GangsInOrder gangs;
    std::optional<Amounts> demand;
  };
  using Classes = std::map<std::pair<Duration, EquivalenceKey>, Class>;

  const Class* class_of(const Gang& gang) const;

  Classes classes_;
  std::unordered_map<const Gang*, Classes::iterator> by_gang_;
};

}  // namespace weft
