// What happens to jobs between their submission and their end, apart from faults: their owners
// scale, suspend and resume them, and some pods that were slow to start do start.
#pragma once

#include "tests/faults/release_check.h"
#include "tests/faults/storm_log.h"

namespace weft {

class Owners {
 public:
  Owners(World& world, const Scenario& scenario, Workload& workload, Random& random, StormLog& log,
         ReleaseCheck& release_check)
      : world_(world),
        scenario_(scenario),
        workload_(workload),
        random_(random),
        log_(log),
        release_check_(release_check) {}

  // Call it several times a second. It mostly does nothing.
  void act();
  void resume_all();

  const Examined& examined() const { return examined_; }

 private:
  void scale(const Job& job, bool is_up);
  void suspend(const Job& job);
  void resume(const Job& job);
  void start_slow_pods();

  World& world_;
  const Scenario& scenario_;
  Workload& workload_;
  Random& random_;
  StormLog& log_;
  ReleaseCheck& release_check_;
  Examined examined_ = {{"scaled up while running", 0},     {"scaled up while waiting", 0},
                        {"scaled down while running", 0},   {"scaled down while waiting", 0},
                        {"suspended while running", 0},     {"suspended while waiting", 0},
                        {"resumed with no completions", 0}, {"resumed with completions", 0}};
};

}  // namespace weft
