// All that a scheduler's next decision depends on, as plain values that share nothing with it. A
// second scheduler is made from them to answer a what-if, or to replay a snapshot.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/model/settings.h"
#include "placement/search/request_mix.h"
#include "placement/state/gang.h"
#include "placement/state/pdb_tracker.h"

namespace weft {

struct SavedReservation {
  std::string gang;  // Its key.
  std::string queue;
  std::string controller;
  std::string node;  // In place of the claim's.
  Vacancy vacancy;
};

// What gangs that are not whole need of the next run.
struct GangRecovery {
  std::vector<SavedReservation> room;
  // Once the member that names a start is deleted, nothing else shows that it was never bound.
  std::vector<std::string> partial_binds;
};

// What a scheduler has learned, and the API server does not hold.
struct Memory {
  std::optional<RequestMix::Counts> mix;  // With none, it is learned from the pods.
  std::optional<RecentUse> recent_use;
  std::vector<std::string> arrivals;  // The pods' UIDs, in the order that breaks ties.
  GangRecovery recovery;
  std::map<std::string, Time> lapsed_until;  // Reservations, by the gang's key.
};

struct StateSnapshot {
  Time as_of;
  Settings settings;
  std::vector<NodeSpec> nodes;
  std::vector<PodSpec> pods;
  std::optional<std::vector<PdbSpec>> budgets;  // Nothing if they may not be listed.
  Memory memory;
};

}  // namespace weft
