// A storm's node agents, and the jobs whose GPUs they measure as idle. It tells the auditor which
// pods may be evicted as idle, by what those pods really do and by the warnings that they got.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/storm_audit.h"
#include "tests/faults/storm_log.h"
#include "tests/faults/workload.h"

namespace weft {

class Agents {
 public:
  Agents(World& world, const Scenario& scenario, Random& random, StormLog& log, StormAudit& audit,
         const Report& report)
      : world_(world),
        policy_(scenario.idle),
        random_(random),
        log_(log),
        audit_(audit),
        report_(report) {}

  // A job may turn idle or a pod busy, and an agent may die or come back.
  void act();
  // Every agent runs again, and every job that weft has not begun to evict turns busy.
  void calm_down();
  void turn_all_busy();
  // Deletes the waiting pods that replace idle ones, as a user does to get pods that may preempt.
  void delete_replacements();
  // Call this before each effect is judged.
  void see_effect(const Effect& effect);

  const Examined& examined() const { return examined_; }

 private:
  void turn_a_job_idle();
  void turn_a_pod_busy();
  void report(const std::string& node);
  void note_overdue_jobs();
  void see_event(const Event& event);
  std::map<std::string, std::vector<std::string>> list_running_by_job() const;

  World& world_;
  const std::optional<IdlePolicy> policy_;
  Random& random_;
  StormLog& log_;
  StormAudit& audit_;
  const Report& report_;

  std::map<std::string, Time> answers_;  // By node.
  std::string dead_;                     // The node whose agent does not run.

  // These are by the pod's UID.
  std::map<std::string, Time> idle_since_;
  std::set<std::string> warned_;
  std::map<std::string, Time> evictable_until_;
  std::set<std::string> rightly_evicted_;
  std::set<std::string> replacements_;

  Examined examined_;
};

}  // namespace weft
