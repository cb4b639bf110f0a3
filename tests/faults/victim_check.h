// Judges victims exactly, free GPUs included, when weft chose them with the watches up to date and
// with no other pod on its way in or out.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/scheduler_view.h"
#include "tests/faults/workload.h"

namespace weft {

class VictimCheck {
 public:
  VictimCheck(World& world, const Scenario& scenario, const Workload& workload,
              const Report& report)
      : world_(world), scenario_(scenario), workload_(workload), report_(report) {}

  void see_crash() { before_ = {}; }
  // Examines a preemption that began in the round that has just ended.
  void examine(const RoundView& round);

  const Examined& examined() const { return examined_; }

 private:
  void examine(const PreemptionView& preemption, const RoundView& round);

  World& world_;
  const Scenario& scenario_;
  const Workload& workload_;
  const Report& report_;
  std::optional<RoundView> before_;  // The round before, if nothing was under way in it.
  Examined examined_ = {{"preemptions judged exactly", 0},
                        {"preemptions judged exactly beside a reservation", 0},
                        {"preemptions judged exactly for roles", 0}};
};

}  // namespace weft
