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

#include "tests/audit/excuses.h"
#include "tests/audit/role_history.h"
#include "tests/audit/snapshot.h"

namespace audit {

class Auditor {
 public:
  explicit Auditor(Queues queues) : queues_(std::move(queues)) {}

  // For `evictions: false`. Any eviction is then a finding, and a partial start may be left.
  void forbid_evictions() { may_evict_ = false; }
  void set_time(Seconds now) { now_ = now; }
  void see_node(const std::string& name, const Node& node);
  void see_node_gone(const std::string& name);
  void see(const Pod& pod);
  void see_gone(const std::string& uid);
  // Before the pod is seen to terminate.
  void see_eviction(const std::string& uid, bool knows_the_cause = true);
  // weft is about to evict a whole gang to restart it. The caller judges whether it has a cause.
  struct GangRestart {
    std::string job;
    Uids members;
    std::set<std::string> new_place;  // Its nodes. It is empty if the gang is to back off.
    Seconds known_until{};            // weft had been shown every change before this.
    Seconds reserved_until{};
  };
  void see_gang_restart(const GangRestart& restart);
  // Its owner has ended, suspended or scaled the job, so a restart need not lead to a start.
  void see_owner_change(const std::string& job);
  // For a caller that sees weft's writes before they land. When weft chose the victims, it had been
  // shown every change before `known_until`.
  void see_record_request(const std::string& uid, const Record& record, Seconds known_until);
  // A preemptor's reservation moves to where it holds capacity, also before it is nominated.
  void see_hold(const std::string& job, const std::string& node);
  // The nodes on which GPUs are reserved for waiting jobs, for a caller that can see that.
  void see_reserved_nodes(std::set<std::string> nodes) { reserved_nodes_ = std::move(nodes); }

  // Faults, for a caller that injects them. The excuses follow from these and from the objects.
  void see_refused_eviction(const std::string& uid);
  void see_unanswered_eviction(const std::string& uid);
  void see_failed_binding(const std::string& uid);
  // Someone other than weft is about to delete the pod.
  void see_deletion(const std::string& uid);
  // weft is frozen, or its watches stand still, from now until then.
  void see_outage(Seconds until) { excuses_.add_outage(now_, until); }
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

  const std::vector<std::string>& findings() const { return findings_; }
  const ExcuseCounts& excuses() const { return excuses_.counts(); }
  // For the checks that a caller makes itself.
  void count_excuse(Excuse kind) { excuses_.count(kind); }

  struct Standing {
    int pods = 0;
    int running = 0;
    bool is_owed = false;
  };
  Standing standing_of(const std::string& job) const;

  struct Counts {
    int bindings = 0;
    int whole_gangs = 0;
    int victims = 0;
    int reclaimed = 0;
    int undone = 0;

    Counts& operator+=(const Counts& more);
  };
  const Counts& counts() const { return counts_; }
  // How often a role reached its minimum, and how many Bindings had to keep to a role's rack.
  int count_role_starts() const;
  int count_held_to_a_rack() const { return held_to_a_rack_; }
  int count_moves_completed() const { return moves_completed_; }

 private:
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

  void note_setback(Excuse kind, const std::string& node, Seconds at);
  void note_loss(const Pod& pod);
  void note_spread_change(const Pod& pod, bool has_ended);
  void note_departure(const Pod& pod);
  void examine_binding(const Pod& pod);
  void examine_cards(const Pod& pod);
  void follow_record(const Pod& before, const Pod& pod);
  Preemption& preemption_of(const Pod& lead, const Record& record, Seconds known_until);
  void add_node_to(Preemption& preemption, const std::string& node);
  void examine_victims(const Pod& preemptor, const Record& record, Seconds known_until);
  Snapshot list_staying(const Record& record, Seconds known_until) const;
  bool is_charged(const Pod& pod) const;
  std::optional<Excuse> find_excuse(const Preemption& preemption) const;
  bool is_rare_try_of_refused_pod(const Preemption& preemption) const;
  void excuse_or_find(std::optional<Excuse> excuse, const std::string& what);
  const Pod* recall(const std::string& uid) const;
  void find(const std::string& what);

  // These are in gang_audit.cc.
  void follow_gang_binding(const Pod& pod);
  void follow_minimum(const Pod& pod, bool is_new);
  void recount(const Pod& member);
  Members list_running(const Job& job) const;
  bool is_of_no_use(const Pod& pod) const;
  void examine_rack(const Pod& pod);
  void examine_gang(const std::string& name, const Job& job);
  void examine_shortfall(const std::string& name, const RoleHistory::Shortfall& shortfall);

  // These are in restart_audit.cc.
  void follow_move(const std::string& job, const Members& running);
  void examine_restarts();
  std::optional<Excuse> find_excuse(const Move& move) const;
  bool was_slow_to_return(const Move& move) const;

  Queues queues_;
  Seconds now_{};
  Seconds clock_skew_{};
  // The skews of earlier leaders' clocks, each with the time until which its writes can land.
  std::vector<std::pair<Seconds, Seconds>> earlier_skews_;
  std::map<std::string, Node> nodes_;  // The lost ones too.
  std::set<std::string> lost_nodes_;
  std::set<std::string> reserved_nodes_;
  std::vector<Seconds> restarts_behind_;  // When a leader started whose clock is behind.
  std::vector<Setback> setbacks_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, Pod> gone_;
  std::map<std::string, Times> times_;  // By UID.
  std::map<std::string, Job> jobs_;
  std::vector<Preemption> preemptions_;
  std::map<std::string, std::size_t> victim_of_;  // Indexes `preemptions_` by the victim's UID.
  std::set<std::string> evicted_;
  Uids restarted_;
  std::map<std::string, Move> moves_;  // By job.
  std::vector<Seconds> crashes_;
  bool may_evict_ = true;
  int held_to_a_rack_ = 0;
  int moves_completed_ = 0;
  Excuses excuses_;
  std::vector<std::string> findings_;
  Counts counts_;
};

}  // namespace audit
