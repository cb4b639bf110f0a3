// Checks that a gang is restarted whole, for the cause that weft gives and not before its time, and
// that no gang which is due a restart is left. The auditor follows what comes of each restart.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/reservation_rules.h"
#include "tests/faults/storm_audit.h"

namespace weft {

class RestartCheck {
 public:
  RestartCheck(World& world, const Scenario& scenario, const Workload& workload, StormAudit& audit,
               const Report& report)
      : world_(world), scenario_(scenario), workload_(workload), audit_(audit), report_(report) {}

  // `pod` is null once it is gone.
  void see(const std::string& uid, const PodSpec* pod);
  // Call it each time that the scheduler has been advanced.
  void see_step();
  void see_crash();

  // Examines the restarts that are new in the round that has just ended.
  void examine(const RoundView& round);
  void examine_binding(const std::string& uid);

  // For a cluster that has settled, one sentence for each gang that should have been restarted.
  std::vector<std::string> list_overdue() const;
  void count_kept_gangs();

  const Examined& examined() const { return examined_; }

 private:
  struct Member {
    audit::Pod pod;
    Time created_at;
    Time bound_at;               // By the clock of the leader that bound it.
    Time waits_until = kNever;   // When it was bound or deleted.
    Time starts_until = kNever;  // When its containers started.
    Time lost_at = kNever;       // When it began to terminate, or was removed.

    bool runs() const { return !pod.node.empty() && !pod.finished && lost_at == kNever; }
  };
  struct History {
    std::map<std::string, Member> members;
    Time changed_at;
    bool is_whole = false;
    Time short_since;                // When it last ceased to meet its minimums.
    Time whole_since;                // When it last came to meet them.
    bool is_broken = false;          // It is below them because it lost a member.
    bool may_seem_broken = false;    // It has lost one since weft must have seen it whole.
    bool is_growth_unsaved = false;  // weft was killed before it could save why the gang is short.
    Time backs_off_until;

    audit::Members list_running() const;
  };

  void see_gpus();
  void examine(const RestartView& restart);
  bool is_late(const History& gang, bool is_exact) const;
  bool is_on_a_failed_gpu(const History& gang) const;
  void examine_broken(const std::string& name, History& gang);
  void examine_new_place(const std::string& name, const History& gang);
  std::optional<audit::Ask> ask_afresh(const Job& job, const History& gang) const;
  std::optional<std::string> find_cause_to_move(const History& gang) const;
  bool could_move(const Job& job, const History& gang) const;

  World& world_;
  const Scenario& scenario_;
  const Workload& workload_;
  StormAudit& audit_;
  const Report& report_;
  std::map<std::string, History> gangs_;
  // When each GPU that has failed was seen to work again, by node and card.
  std::map<std::pair<std::string, int>, Time> failed_until_;
  audit::Uids victims_;  // Those of this run of weft.
  Examined examined_ = {{"restarted after a start timeout", 0},
                        {"bound after a start timeout", 0},
                        {"restarted off a failed gpu", 0},
                        {"restarted when broken", 0},
                        {"restarts judged exactly", 0},
                        {"left broken with no other place", 0},
                        {"kept by the settings", 0},
                        {"left short of a raised minimum", 0}};
};

}  // namespace weft
