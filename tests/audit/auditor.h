// Holds a cluster's history to weft's promises, from what the API server shows. It shares no code
// with weft: it includes the standard library alone. It knows whole GPUs and shares, flat queues,
// and gangs of like members, and it blames weft only for what no late news could excuse.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/excuses.h"

namespace audit {

inline constexpr int kCard = 100;  // Amounts of GPU are in percent.

// What a preemptor stores in its status.
struct Record {
  std::map<std::string, int> capacity;  // By node.
  std::set<std::string> victims;

  bool operator==(const Record&) const = default;
};

struct Pod {
  std::string uid;
  std::string job;  // Its gang, or a name of its own.
  int minimum = 1;
  std::string queue;
  int priority = 0;
  int asks = kCard;

  std::string node;
  std::string nominated_node;
  std::string start_id;             // The UID of the member that its gang binds last.
  std::optional<Seconds> deadline;  // When its runtime limit is up, as its Binding records.
  std::vector<int> cards;
  bool terminating = false;
  bool finished = false;
  std::optional<Record> record;
};

struct Quota {
  int guarantee = 0;
  int limit = 0;
};

class Auditor {
 public:
  explicit Auditor(std::map<std::string, Quota> quotas) : quotas_(std::move(quotas)) {}

  void set_time(Seconds now) { now_ = now; }
  void see_node(const std::string& name, int cards) { nodes_[name] = cards; }
  void see_node_gone(const std::string& name);
  void see(const Pod& pod);
  void see_gone(const std::string& uid);
  // Before the pod is seen to terminate.
  void see_eviction(const std::string& uid, bool knows_the_cause = true);
  // For a caller that sees weft's writes before they land. When weft chose the victims, it had been
  // shown every change before `known_until`.
  void see_record_request(const std::string& uid, const Record& record, Seconds known_until);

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
  // Without this call, a reservation excuses no victim.
  void allow_for_reservations() { has_reservations_ = true; }

  // Once there has been no fault for longer than any back-off.
  void expect_settled();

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
    std::set<std::string> nodes;        // Those reserved, and those that its job was nominated for.
    Seconds requested_at{};             // When weft last sent the record, if the caller sees that.
    std::optional<Seconds> ended_at;    // When the record was removed.
    std::optional<Seconds> evicted_at;  // Its last eviction, unless its job has started since.
  };

  void note_loss(const Pod& pod);
  void examine_binding(const Pod& pod);
  void examine_cards(const Pod& pod);
  void examine_gang(const std::string& name, const Job& job);
  void follow_record(const Pod& before, const Pod& pod);
  Preemption& preemption_of(const Pod& lead, const Record& record, Seconds known_until);
  void add_node_to(Preemption& preemption, const std::string& node);
  void examine_record(const Pod& preemptor, const Record& record, Seconds known_until);
  bool exceeds_guarantee(const Pod& preemptor, const Record& record, Seconds known_until) const;
  bool is_needless(const std::string& job, const Pod& preemptor, const Record& record) const;
  bool may_be_needed_for_reservation(const std::string& job, const Pod& preemptor,
                                     const Record& record, Seconds known_until) const;
  std::optional<Excuse> find_excuse(const Preemption& preemption) const;
  void excuse_or_find(std::optional<Excuse> excuse, const std::string& what);
  const Pod* recall(const std::string& uid) const;
  void recount(const Pod& member);
  int count_running(const Job& job) const;
  void find(const std::string& what);

  std::map<std::string, Quota> quotas_;
  Seconds now_{};
  Seconds clock_skew_{};
  bool has_reservations_ = false;
  std::map<std::string, int> nodes_;
  std::map<std::string, Seconds> lost_nodes_;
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
