// What the auditor remembers of nodes, pods, jobs and preemptions, and what it has found so far.
#pragma once

#include "tests/audit/excuses.h"
#include "tests/audit/leader_clocks.h"
#include "tests/audit/role_history.h"

namespace audit {

struct Counts {
  int bindings = 0;
  int whole_gangs = 0;
  int victims = 0;
  int reclaimed = 0;
  int undone = 0;

  Counts& operator+=(const Counts& more);
};

struct GangRestart {
  std::string job;
  Uids members;
  std::set<std::string> new_place;  // Its nodes. It is empty if the gang is to back off.
  Seconds known_until{};            // weft had been shown every change before this.
  Seconds reserved_until{};
};

struct History {
  struct Job {
    std::set<std::string> pods;  // Those that exist.
    int ever_created = 0;
    int minimum = 0;             // As its pods last stated it.
    int least_minimum = 0;       // Of all that they have stated.
    std::vector<Pod> bindings;   // Since weft last evicted from it.
    bool is_whole = false;       // Since it last had no member running, it has reached its minimum.
    bool has_run_whole = false;  // With all of that minimum there at once.
    std::set<std::string> cut;   // The pods that weft has evicted since it was last at its minimum.
    std::set<std::string> nodes;      // Where it has run since it last had no member running.
    std::string evicted_for;          // The pod whose record named its last victim.
    std::optional<Seconds> bound_at;  // These three are the latest such times.
    std::optional<Seconds> evicted_at;
    std::optional<Seconds> lost_member_at;
    std::optional<Seconds> stopped_at;  // When the last running member of a whole gang was lost.
    std::optional<Seconds> short_at;    // When it was last seen with a start that was not whole.
    std::optional<Seconds> grown_at;    // When its minimum was last raised.
    std::optional<Seconds> changed_at;  // When its owner last ended, suspended or scaled it.
    RoleHistory roles;
  };
  struct Times {
    Seconds seen_at{};
    std::optional<Seconds> bound_at;
    std::optional<Seconds> gone_at;
  };
  // One record of one pod.
  struct Preemption {
    std::string job;
    std::string lead;
    Record record;
    std::size_t run = 0;                // How often weft had restarted by then.
    std::set<std::string> nodes;        // Those reserved, and those that its job was held on.
    Seconds requested_at{};             // When weft last sent the record, if the caller sees that.
    std::optional<Seconds> ended_at;    // When the record was removed.
    std::optional<Seconds> evicted_at;  // Its last eviction, unless its job has started since.
  };
  // A restart that has yet to lead to a start in the new place.
  struct Move {
    GangRestart restart;
    Seconds at{};
    bool has_failed_binding = false;
  };
  // Something that happened to a node, and that defeats a preemption there.
  struct Setback {
    Excuse kind;
    std::string node;
    Seconds at;
  };

  const Pod* recall(const std::string& uid) const;
  Members list_running(const Job& job) const;
  int count_role_starts() const;
  // Whether the pod surely counts against its queue's quota.
  bool is_charged(const Pod& pod) const;
  bool was_idle(const std::string& uid, Seconds at) const;
  void find(const std::string& what);
  void excuse_or_find(std::optional<Excuse> excuse, const std::string& what);

  Queues queues;
  bool may_evict = true;
  bool evicts_idle_for_no_one = false;
  Seconds now{};
  LeaderClocks clocks;
  std::map<std::string, Node> nodes;  // The lost ones too.
  std::set<std::string> lost_nodes;
  std::set<std::string> reserved_nodes;
  std::vector<Setback> setbacks;
  std::vector<Seconds> crashes;
  std::map<std::string, Pod> pods;
  std::map<std::string, Pod> gone;
  std::map<std::string, Times> times;         // By UID.
  std::map<std::string, Seconds> idle_until;  // By UID.
  Uids evicted;
  std::map<std::string, Job> jobs;
  std::vector<Preemption> preemptions;
  std::map<std::string, std::size_t> victim_of;  // Indexes `preemptions` by the victim's UID.
  Uids restarted;                     // The pods that weft chose to evict for their gang's restart.
  std::map<std::string, Move> moves;  // By job.

  Excuses excuses;
  std::vector<std::string> findings;
  Counts counts;
  int held_to_a_rack = 0;
  int moves_completed = 0;
};

}  // namespace audit
