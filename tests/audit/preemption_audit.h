// Follows each preemption from its record to the preemptor's start. It judges the victims, and
// notes the faults that excuse a preemptor that does not start.
#pragma once

#include "tests/audit/history.h"
#include "tests/audit/snapshot.h"

namespace audit {

class PreemptionAudit {
 public:
  explicit PreemptionAudit(History& history) : history_(history) {}

  void see_record_request(const std::string& uid, const Record& record, Seconds known_until);
  void follow_record(const Pod& before, const Pod& pod);
  void see_hold(const std::string& job, const std::string& node);
  void see_victim_evicted(const Pod& pod);
  void see_refused_eviction(const Pod& pod);
  void see_gone(const Pod& pod);
  void note_setback(Excuse kind, const std::string& node, Seconds at);
  void note_spread_change(const Pod& pod, bool has_ended);
  // Call it once the cluster has settled.
  void examine_preemptions();

  // Whether pods were evicted for the job, which has neither started since nor an excuse.
  static bool is_owed(const History& history, const std::string& job);

 private:
  using Preemption = History::Preemption;
  using Setback = History::Setback;

  static std::optional<Excuse> find_excuse(const History& history, const Preemption& preemption);
  void note_departure(const Pod& pod);
  Preemption& preemption_of(const Pod& lead, const Record& record, Seconds known_until);
  void add_node_to(Preemption& preemption, const std::string& node);
  void examine_victims(const Pod& preemptor, const Record& record, Seconds known_until);
  Snapshot list_staying(const Record& record, Seconds known_until) const;
  bool is_rare_try_of_refused_pod(const Preemption& preemption) const;

  History& history_;
};

}  // namespace audit
