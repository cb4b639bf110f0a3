// Checks that nothing stays reserved for a job that is suspended, or for the members that a job
// lost by being scaled down. Such reservations expire by themselves, so a settled cluster shows
// nothing.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/storm_audit.h"
#include "tests/faults/workload.h"

namespace weft {

class ReleaseCheck {
 public:
  ReleaseCheck(World& world, const Workload& workload, StormAudit& audit, const Report& report)
      : world_(world), workload_(workload), audit_(audit), report_(report) {}

  // The job has been suspended or scaled down.
  void watch(const std::string& job) { jobs_[job] = {.changed_at = world_.now()}; }
  void forget(const std::string& job) { jobs_.erase(job); }
  void see_change(const std::string& uid);
  void see_crash();
  // Call it each time that the scheduler has been advanced.
  void examine();

  const Examined& examined() const { return examined_; }

 private:
  struct Watched {
    Time changed_at;     // When one of its pods last changed, or weft restarted.
    Time excused_until;  // weft has restored reservations that were saved before the suspension.
    bool is_examined = false;
  };

  void examine(const Job& job, const Watched& watched);

  World& world_;
  const Workload& workload_;
  StormAudit& audit_;
  const Report& report_;
  std::map<std::string, Watched> jobs_;
  Examined examined_ = {{"examined after being scaled down", 0}, {"examined while suspended", 0}};
};

}  // namespace weft
