// Checks that no move is in vain or repeated. The auditor already holds the waiting job to its
// start, as for any preemption. This adds that each moved pod has a free place when it is chosen,
// that its replacement starts, and that the replacement is not moved within the hour.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/scheduler_view.h"
#include "tests/faults/storm_audit.h"
#include "tests/faults/workload.h"

namespace weft {

class MoveCheck {
 public:
  MoveCheck(World& world, const Workload& workload, StormAudit& audit, const Report& report)
      : world_(world), workload_(workload), audit_(audit), report_(report) {}

  void examine(const RoundView& round);
  void see_eviction(const std::string& uid);
  void see_refused_eviction(const std::string& uid);
  void see(const std::string& uid, const PodSpec* pod);
  // Someone other than weft is about to delete the pod.
  void see_deletion(const std::string& uid);
  void see_crash();

  const Examined& examined() const { return examined_; }

 private:
  struct Move {
    std::string node;  // Of the new place.
    Time chosen_at;
    Time known_until;   // weft had been shown every change before this.
    int evictions = 0;  // That were sent and not refused.
    bool has_new_leader = false;
    bool is_unsaved = false;  // weft crashed before it had saved the move.
    std::string replacement;
  };

  void examine_choice(const MoveView& move);

  World& world_;
  const Workload& workload_;
  StormAudit& audit_;
  const Report& report_;
  std::map<std::string, Move> chosen_;  // By UID, while the pod runs.
  std::map<std::string, Move> last_;    // By job: the last move whose pod has left.
  std::set<std::string> seen_;
  Examined examined_ = {{"pods moved", 0}};
};

}  // namespace weft
