// Shows the auditors of pods and of claims what happens in a storm, in their own types.
#pragma once

#include "tests/audit/auditor.h"
#include "tests/audit/claim_audit.h"
#include "tests/faults/report.h"
#include "tests/faults/scenario.h"
#include "tests/faults/scheduler_view.h"
#include "tests/faults/storm_log.h"

namespace weft {

class StormAudit {
 public:
  StormAudit(World& world, const Scenario& scenario, StormLog& log);

  // Returns the auditor with its clock set to the world's time.
  audit::Auditor& auditor();

  // `pod` or `claim` is null once the object is gone.
  void see(const std::string& uid, const PodSpec* pod);
  void see_claim(const std::string& name, const ResourceClaim* claim, bool is_wefts_write);
  void see_round(const RoundView& round);
  void see_event(const Event& event);
  void see_write(const PodWrite& write);
  // Call it once the successor has started.
  void see_crash();
  void expect_settled();

  std::vector<std::string> list_findings() const;
  Examined count_examined() const;

 private:
  World& world_;
  StormLog& log_;
  audit::Auditor auditor_;
  audit::ClaimAudit claim_audit_;
  // For each pod whose last Event says that it preempts: `shown_until` when that was first said.
  std::map<std::string, Time> preempting_since_;
};

}  // namespace weft
