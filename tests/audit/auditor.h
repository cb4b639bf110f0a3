// Holds a cluster's history to weft's promises, from what the API server shows. It shares no code
// with weft: it includes the standard library alone. It knows whole GPUs and shares, nested queues
// with amounts by model, and gangs of like members, and it blames weft only for what no late news
// could excuse.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/excuses.h"
#include "tests/audit/snapshot.h"

namespace audit {

class Auditor {
 public:
  explicit Auditor(Queues queues) : queues_(std::move(queues)) {}

  void set_time(Seconds now) { now_ = now; }
  void see_node(const std::string& name, const Node& node);
  void see_node_gone(const std::string& name);
  void see(const Pod& pod);
  void see_gone(const std::string& uid);
  // Before the pod is seen to terminate.
  void see_eviction(const std::string& uid, bool knows_the_cause = true);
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

 private:
  struct Job {
    std::set<std::string> pods;  // Those that exist.
    int ever_created = 0;
    int bindings = 0;            // Since weft last evicted from it.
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
  void examine_gang(const std::string& name, const Job& job);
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
  void recount(const Pod& member);
  int count_running(const Job& job) const;
  void find(const std::string& what);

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
  Excuses excuses_;
  std::vector<std::string> findings_;
  Counts counts_;
};

}  // namespace audit
