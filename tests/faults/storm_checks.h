// The checks that a storm makes at its turning points: after a restart, when the faults stop, once
// the cluster has settled, and once it is empty.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/report.h"
#include "tests/faults/scheduler_view.h"
#include "tests/faults/workload.h"

namespace weft {

class StormChecks {
 public:
  struct Counts {
    int waits = 0;
    int behind_reservation = 0;
  };

  StormChecks(World& world, const Workload& workload,
              const std::map<std::string, audit::Quota>& quotas, const Report& report)
      : world_(world), workload_(workload), quotas_(quotas), report_(report) {}

  void examine_successor();
  // The order in which a snapshot lists the pods must not matter. `seed` chooses another.
  void examine_replay(Random::result_type seed);
  void examine_settled_cluster();
  void examine_empty_cluster();

  const Counts& counts() const { return counts_; }

 private:
  std::vector<std::string> list_waiting(const Job& job) const;
  int count_needed(const Job& job) const;
  bool is_justified(const ReservationView& reservation) const;
  bool must_respect(const Job& job, const ReservationView& reservation) const;
  void examine_waiting_job(const std::string& name, const Job& job,
                           std::optional<ReservationView> reservation);
  int count_that_fit(const Job& job, const std::optional<ReservationView>& reservation) const;
  const Job& owner_of(const ReservationView& reservation) const;

  World& world_;
  const Workload& workload_;
  const std::map<std::string, audit::Quota>& quotas_;
  const Report& report_;
  Counts counts_;
};

}  // namespace weft
