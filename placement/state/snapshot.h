// Everything that a scheduler's next decision depends on, as plain values that share nothing with
// it. A second scheduler is made from a snapshot to answer a what-if question or to replay a case.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "placement/model/runtime_history.h"
#include "placement/model/settings.h"
#include "placement/search/request_mix.h"
#include "placement/state/pdb_tracker.h"
#include "placement/state/pod.h"

namespace weft {

// A member's reservation, with names in place of pointers and ids.
struct SavedReservation {
  std::string gang;  // The gang's key.
  std::string queue;
  std::string controller;
  std::string node;  // It replaces the node id in `allocation`.
  Allocation allocation;
  int stage = 0;
  std::optional<Rank> rank;
  Time until;
};

// The moves of the last hour: see moves.h.
struct MoveLog {
  // A move whose pod has not been replaced yet.
  struct Pending {
    std::string controller;  // The UID of the pod's owner.
    Time at;
  };

  std::map<std::string, Pending> pending;    // By the UID of the moved pod.
  std::map<std::string, Time> replacements;  // By the UID of the pod that replaced a moved one.
};

// The waiting pods that replace those evicted as idle: by UID, when each one's back-off ends.
using IdleReplacementLog = std::map<std::string, Time>;

// What the next run needs to know about gangs that lack members, and about replacements of pods.
struct GangRecovery {
  std::vector<SavedReservation> reservations;
  // Once the member that names a start is deleted, nothing else shows that it was never bound.
  std::vector<std::string> partial_binds;
  // The gangs that are short only because they were scaled up: by key, how many members run.
  std::map<std::string, int> grown_gangs;
  MoveLog moves;
  IdleReplacementLog idle_replacements;
};

// What a scheduler has learned that the API server does not hold.
struct Memory {
  std::optional<RequestMix::Counts> mix;  // If it is missing, it is learned from the pods.
  std::optional<RecentUse> recent_use;
  DailyUse daily_use;                 // It is kept only if some queue has a budget.
  std::vector<std::string> arrivals;  // The pods' UIDs, in the order that breaks ties.
  GangRecovery recovery;
  std::map<std::string, Time> lapsed_until;  // The queue heads' lapsed reservations, by gang key.
  std::vector<std::string> reclaimers;  // The UIDs of pods for which another queue's were evicted.
  TermsByUid terms;                     // Those that might not follow from the pods' annotations.
  RuntimeHistory runtimes;
};

struct StateSnapshot {
  Time as_of;
  Settings settings;
  std::vector<NodeSpec> nodes;
  std::vector<PodSpec> pods;
  std::optional<std::vector<PdbSpec>> budgets;  // It is missing if weft may not list them.
  Memory memory;
  std::map<std::string, Labels> namespaces;
  std::vector<DraObject> dra_objects;
  DraAccess dra_access;
};

}  // namespace weft
