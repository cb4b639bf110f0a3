// Holds a cluster's history to weft's promises, from what the API server shows. It shares no code
// with weft: it includes the standard library alone. It knows whole GPUs and shares, nested queues
// with amounts by model, and gangs with roles, and it blames weft only for what no late news
// could excuse.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/gang_audit.h"
#include "tests/audit/preemption_audit.h"
#include "tests/audit/restart_audit.h"
#include "tests/audit/snapshot.h"

namespace audit {

class Auditor {
 public:
  explicit Auditor(Queues queues) : history_{.queues = std::move(queues)} {}

  // For `evictions: false`. Any eviction is then a finding, and a partial start may be left.
  void forbid_evictions() { history_.may_evict = false; }
  // For `idle: {action: evict}`.
  void allow_idle_evictions_for_no_one() { history_.evicts_idle_for_no_one = true; }
  void set_time(Seconds now) { history_.now = now; }
  void see_node(const std::string& name, const Node& node);
  void see_node_gone(const std::string& name);
  void see(const Pod& pod);
  void see_gone(const std::string& uid);
  // The pod's job has been idle for too long, so any job may evict it until then.
  void see_idle(const std::string& uid, Seconds until) { history_.idle_until[uid] = until; }
  // Before the pod is seen to terminate.
  void see_eviction(const std::string& uid, bool knows_the_cause = true);
  // weft is about to evict a whole gang to restart it. The caller judges whether it has a cause.
  void see_gang_restart(const GangRestart& restart) { restarts().see_gang_restart(restart); }
  // Its owner has ended, suspended or scaled the job, so a restart need not lead to a start.
  void see_owner_change(const std::string& job) { restarts().see_owner_change(job); }
  // For a caller that sees weft's writes before they land. When weft chose the victims, it had been
  // shown every change before `known_until`.
  void see_record_request(const std::string& uid, const Record& record, Seconds known_until) {
    preemptions().see_record_request(uid, record, known_until);
  }
  // A preemptor's reservation moves to where it holds capacity, also before it is nominated.
  void see_hold(const std::string& job, const std::string& node) {
    preemptions().see_hold(job, node);
  }
  // The nodes on which GPUs are reserved for waiting jobs, for a caller that can see that.
  void see_reserved_nodes(std::set<std::string> nodes) {
    history_.reserved_nodes = std::move(nodes);
  }

  // Faults, for a caller that injects them. The excuses follow from these and from the objects.
  void see_refused_eviction(const std::string& uid);
  void see_unanswered_eviction(const std::string& uid);
  void see_failed_binding(const std::string& uid) { restarts().see_failed_binding(uid); }
  // Someone other than weft is about to delete the pod.
  void see_deletion(const std::string& uid);
  // weft is frozen, or its watches stand still, from now until then.
  void see_outage(Seconds until) { history_.excuses.add_outage(history_.now, until); }
  struct Restart {
    Seconds saved_until{};  // The saved state reflects every change before this.
    Seconds clock_skew{};   // How far the successor's clock is ahead.
    std::vector<std::string> evictions_in_flight;
  };
  void see_restart(const Restart& restart);

  // Once there has been no fault for longer than any back-off.
  void expect_settled();
  // Whether `expect_settled` would find nothing new.
  bool is_settled() const;

  const std::vector<std::string>& findings() const { return history_.findings; }
  const ExcuseCounts& excuses() const { return history_.excuses.counts(); }
  // For the checks that a caller makes itself.
  void count_excuse(Excuse kind) { history_.excuses.count(kind); }

  struct Standing {
    int pods = 0;
    int running = 0;
    bool is_owed = false;
  };
  Standing standing_of(const std::string& job) const;

  using Counts = audit::Counts;
  const Counts& counts() const { return history_.counts; }
  // How often a role reached its minimum, and how many Bindings had to keep to a role's rack.
  int count_role_starts() const { return history_.count_role_starts(); }
  int count_held_to_a_rack() const { return history_.held_to_a_rack; }
  int count_moves_completed() const { return history_.moves_completed; }

 private:
  using Job = History::Job;
  using Preemption = History::Preemption;

  GangAudit gangs() { return GangAudit(history_); }
  PreemptionAudit preemptions() { return PreemptionAudit(history_); }
  RestartAudit restarts() { return RestartAudit(history_); }
  void note_loss(const Pod& pod);
  void examine_binding(const Pod& pod);
  void examine_cards(const Pod& pod);

  History history_;
};

}  // namespace audit
