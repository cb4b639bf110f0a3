// Checks that no job starves. Small jobs of the lowest priority, with no stated runtime, come and
// go without a pause, and each job that was waiting and could run has to start among them.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/workload.h"

namespace weft {

class Stream {
 public:
  static constexpr Duration kPeriod = 5s;

  // Fills the free GPUs with small jobs. All come from one queue.
  Stream(World& world, const Scenario& scenario, Workload& workload, Random& random,
         const Report& report);

  // Call it once in each period. Returns false when no job is left to wait for.
  bool flow();

  int count_started() const { return started_; }

 private:
  void end_jobs();
  void top_up(int waiting);
  void watch_waiting_jobs();
  std::optional<std::string> find_runnable() const;

  World& world_;
  const Scenario& scenario_;
  Workload& workload_;
  Random& random_;
  const Report& report_;
  const std::string queue_;
  std::set<std::string> small_;    // These two hold names of jobs.
  std::set<std::string> watched_;  // They have yet to start.
  std::map<std::string, Time> ends_at_;
  std::optional<Time> progress_at_;  // When the watch began, or when a watched job last started.
  int started_ = 0;
};

}  // namespace weft
