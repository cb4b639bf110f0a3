// Holds a cluster's history to weft's promises, from what the API server shows. It shares no code
// with weft: it includes the standard library alone. It knows whole GPUs and shares, flat queues,
// and gangs of like members, and it blames weft only for what no late news could excuse.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace audit {

using Seconds = std::chrono::duration<double>;  // Moments count from any fixed one.

inline constexpr int kCard = 100;  // Amounts of GPU are in percent.

struct Claim {
  std::map<std::string, int> room;  // By node.
  std::set<std::string> victims;

  bool operator==(const Claim&) const = default;
};

struct Pod {
  std::string uid;
  std::string job;  // Its gang, or a name of its own.
  int minimum = 1;
  std::string queue;
  int priority = 0;
  int asks = kCard;
  bool has_runtime = false;

  std::string node;
  std::vector<int> cards;
  bool terminating = false;
  bool finished = false;
  std::optional<Claim> claim;
};

struct Quota {
  int guarantee = 0;
  int limit = 0;
};

class Auditor {
 public:
  // A write can land this long after it was decided on.
  static constexpr Seconds kLongestWrite{70};

  explicit Auditor(std::map<std::string, Quota> quotas) : quotas_(std::move(quotas)) {}

  void set_time(Seconds now) { now_ = now; }
  void see_node(const std::string& name, int cards) { nodes_[name] = cards; }
  void see_node_gone(const std::string& name);
  void see(const Pod& pod);
  void see_gone(const std::string& uid);
  // Before the pod is seen to terminate.
  void see_eviction(const std::string& uid, bool knows_the_cause = true);
  // A fault that may rightly make weft give up the preemptions that are under way.
  void excuse_preemptions();
  // weft may change its mind while it does not know the fate of an eviction.
  void excuse_remnant(const std::string& job) { jobs_[job].is_spared = true; }
  // It has to clear what is reserved for the first in line on its nodes, too.
  void excuse_victims(const std::string& job) { jobs_[job].clears_for_two = true; }
  // weft died before it could learn that a member was deleted unbound.
  void excuse_start(const std::string& job) { jobs_[job].is_start_excused = true; }
  // weft died with an eviction on its way, which may land as the next run completes the start.
  void excuse_late_eviction(const std::string& job) {
    jobs_[job].is_spared = jobs_[job].may_be_cut_late = true;
  }

  // Once there has been no fault for longer than any back-off.
  void expect_settled();

  const std::vector<std::string>& findings() const { return findings_; }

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
    bool was_cut = false;        // Since it was last at its minimum, weft has evicted from it.
    bool is_spared = false;      // A fault may have kept it from evicting the rest.
    bool is_start_excused = false;
    bool may_be_cut_late = false;
    bool clears_for_two = false;
    std::string cut_for;
    bool is_owed = false;               // Pods were evicted for it, and it has yet to start.
    std::optional<Seconds> short_at;    // When it was last seen with a start that was not whole.
    std::optional<Seconds> excused_at;  // When it last lost a member, or a fault hit.
  };
  struct Sentence {
    std::string claimant;  // A job.
    bool is_reclaim = false;
  };

  void examine_binding(const Pod& pod);
  void examine_cards(const Pod& pod);
  void examine_claim(const Pod& claimant, const Claim& claim);
  void withdraw(const Claim& claim);
  bool is_needless(const std::string& job, const Pod& claimant, const Claim& claim) const;
  const Pod* recall(const std::string& uid) const;
  void recount(const Pod& member);
  int count_running(const Job& job) const;
  bool is_recent(const std::optional<Seconds>& moment) const;
  void find(const std::string& what);

  std::map<std::string, Quota> quotas_;
  Seconds now_{};
  std::optional<Seconds> excused_at_;
  std::map<std::string, int> nodes_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, Pod> gone_;
  std::map<std::string, Job> jobs_;
  std::map<std::string, Sentence> sentences_;  // By the victim's UID.
  std::set<std::string> evicted_;
  std::vector<std::string> findings_;
  Counts counts_;
};

}  // namespace audit
