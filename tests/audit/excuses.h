// The cases in which the auditor accepts an outcome that would otherwise break a promise. An excuse
// covers one job on one node, expires, and is counted each time that it prevents a finding.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/audit/objects.h"

namespace audit {

// docs/testing.md says what triggers each and what it covers.
enum class Excuse : std::uint8_t {
  // Pods were evicted for a job that did not start.
  lost_node,
  taken_node,
  stuck_pod,
  changed_spread,
  lost_member,
  refused_victim,
  skewed_clock,
  refused_pod,
  scaled_preemptor,
  // A gang is left below its minimum.
  refused_member,
  unanswered_eviction,
  lost_record,
  late_eviction,
  unsaved_deletion,
  late_replacement,
  lost_peer,
  late_scaling,
  // A gang's restart is incomplete, in vain or without a cause.
  interrupted_restart,
  lost_place,
  slow_replacement,
  outranked_restart,
  unsaved_growth,
  // A suspended job keeps a reservation.
  unsaved_suspension,
  // A pod is moved twice within an hour.
  unsaved_move,
};

inline constexpr auto kExcuseNames = std::to_array<std::string_view>(
    {"lost_node",         "taken_node",          "stuck_pod",           "changed_spread",
     "lost_member",       "refused_victim",      "skewed_clock",        "refused_pod",
     "scaled_preemptor",  "refused_member",      "unanswered_eviction", "lost_record",
     "late_eviction",     "unsaved_deletion",    "late_replacement",    "lost_peer",
     "late_scaling",      "interrupted_restart", "lost_place",          "slow_replacement",
     "outranked_restart", "unsaved_growth",      "unsaved_suspension",  "unsaved_move"});

using ExcuseCounts = std::array<int, kExcuseNames.size()>;

class Excuses {
 public:
  // A write can land this long after it was decided on.
  static constexpr Seconds kLifetime{70};

  // Where and when a promise was broken.
  struct Breach {
    std::string job;
    std::set<std::string> nodes;
    Seconds from{};
    Seconds until{};
  };

  void grant(Excuse kind, const std::string& job, const std::string& node, Seconds from);
  void revoke(std::initializer_list<Excuse> kinds, const std::string& job);
  // weft cannot react while it is frozen or its watches stand still, so the lifetime of an excuse
  // that is in force starts again at the end of an outage. Outages must be added in order of start.
  void add_outage(Seconds from, Seconds until) { outages_.push_back({from, until}); }
  Seconds expiry_of(Seconds from) const;
  // The end of the outage that covers the moment, or else the moment itself.
  Seconds end_of_outage(Seconds moment) const;

  // The first of `kinds` that covers the breach.
  std::optional<Excuse> find(std::initializer_list<Excuse> kinds, const Breach& breach) const;

  void count(Excuse kind) { ++counts_.at(static_cast<std::size_t>(kind)); }
  const ExcuseCounts& counts() const { return counts_; }

 private:
  struct Grant {
    Excuse kind;
    std::string job;
    std::string node;
    Seconds from;
  };
  struct Outage {
    Seconds from;
    Seconds until;
  };

  std::vector<Grant> grants_;
  std::vector<Outage> outages_;
  ExcuseCounts counts_{};
};

}  // namespace audit
