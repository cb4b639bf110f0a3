// Owns the checks that run throughout a storm. It passes each change, round, effect and fault to
// the checks that need it, and to the auditors.
#pragma once

#include "tests/faults/agents.h"
#include "tests/faults/digest.h"
#include "tests/faults/fleet.h"
#include "tests/faults/gate_check.h"
#include "tests/faults/move_check.h"
#include "tests/faults/release_check.h"
#include "tests/faults/reservation_check.h"
#include "tests/faults/restart_check.h"
#include "tests/faults/storm_audit.h"
#include "tests/faults/victim_check.h"

namespace weft {

class StormObserver {
 public:
  // It is thrown to leave a call to the scheduler that would never return.
  struct EndlessRounds : std::exception {};

  StormObserver(World& world, const Scenario& scenario, Workload& workload, StormLog& log,
                StormAudit& audit, const Report& report)
      : world_(world),
        scenario_(scenario),
        workload_(workload),
        log_(log),
        audit_(audit),
        report_(report) {}

  // Sets the callbacks of the world and the workload. The fleet and the agents are told of effects
  // too, so they must outlive the storm's last step.
  void connect(Fleet& fleet, Agents& agents);
  void keep_digest(Digest& digest) { digest_ = &digest; }

  // These report faults, which the world's callbacks do not show.
  void see_failed_write(const PodWrite& write, World::Fate fate);
  void see_outage(Time end) { audit_.auditor().see_outage(end.time_since_epoch()); }
  void see_crash();
  void see_deletion(const std::string& uid);
  void see_hang_up() { gate_check_.see_hang_up(); }

  // Counts each time that a pod was seen on a node, or was removed.
  int count_pod_changes() const { return pod_changes_; }
  Examined count_examined() const;
  RestartCheck& restart_check() { return restart_check_; }
  ReleaseCheck& release_check() { return release_check_; }

 private:
  void see_pod(const std::string& uid, const PodSpec* pod);
  void see_round();
  void see_event(const Event& event);
  void see_write(const PodWrite& write, Fleet& fleet);

  World& world_;
  const Scenario& scenario_;
  Workload& workload_;
  StormLog& log_;
  StormAudit& audit_;
  const Report& report_;
  Digest* digest_ = nullptr;

  GateCheck gate_check_{world_, report_};
  ReservationCheck reservation_check_{world_, scenario_.queues, report_};
  VictimCheck victim_check_{world_, scenario_, workload_, report_};
  RestartCheck restart_check_{world_, scenario_, workload_, audit_, report_};
  ReleaseCheck release_check_{world_, workload_, audit_, report_};
  MoveCheck move_check_{world_, workload_, audit_, report_};

  int pod_changes_ = 0;
  Time last_round_at_;
  int rounds_at_once_ = 0;
};

}  // namespace weft
