// All that a scheduler's next decision depends on, as plain values that share nothing with it. A
// second scheduler is made from them to answer a what-if, or to replay a snapshot.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/budgets.h"
#include "placement/gang.h"
#include "placement/request_mix.h"
#include "placement/settings.h"

namespace weft {

struct KeptRoom {
  std::string gang;  // Its key.
  std::string queue;
  std::string controller;
  std::string node;  // In place of the claim's.
  Vacancy vacancy;
};

// What gangs that are not whole need of the next run.
struct Mending {
  std::vector<KeptRoom> room;
  // Once the member that names a start is deleted, nothing else shows that it was never bound.
  std::vector<std::string> broken_starts;
};

// What a scheduler has learned, and the API server does not hold.
struct Memory {
  std::optional<RequestMix::Counts> mix;  // With none, it is learned from the pods.
  std::optional<RecentUse> recent_use;
  std::vector<std::string> arrivals;  // The pods' UIDs, in the order that breaks ties.
  Mending mending;
  std::map<std::string, Time> lapsed_until;  // Reservations, by the gang's key.
};

struct Facts {
  Time as_of;
  Settings settings;
  std::vector<NodeSpec> nodes;
  std::vector<PodSpec> pods;
  std::optional<std::vector<BudgetSpec>> budgets;  // Nothing if they may not be listed.
  Memory memory;
};

}  // namespace weft
