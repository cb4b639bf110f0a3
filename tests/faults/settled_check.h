// Examines a cluster in which nothing has moved for a while. Each job that still waits must have a
// reason, and each reservation must be of use.
#pragma once

#include "tests/faults/reservation_rules.h"

namespace weft {

class SettledCheck {
 public:
  struct Counts {
    int waits = 0;
    int behind_reservation = 0;
    int within_guarantee = 0;  // Waiting jobs that an empty cluster would take within a guarantee.
    int with_roles = 0;
    int reservations = 0;
  };

  SettledCheck(World& world, const Scenario& scenario, const Workload& workload);

  const std::vector<std::string>& findings() const { return findings_; }
  const Counts& counts() const { return counts_; }

 private:
  void examine_runtimes();
  void examine_reservation(const ReservationView& reservation);
  void examine_waiting_job(const Job& job);
  void examine_guarantee(const Job& job, const audit::Ask& ask);
  void examine_lack_of_reservation(const Job& job, const audit::Ask& ask);
  bool may_end_for(const audit::Pod& holder, const Job& job) const;
  std::string why_waits(const Job& job) const;

  World& world_;
  const Scenario& scenario_;
  const Workload& workload_;
  const audit::Snapshot snapshot_;
  const std::vector<ReservationView> reservations_;
  const ReservationRules rules_{world_, workload_, snapshot_, reservations_};
  std::vector<std::string> findings_;
  Counts counts_;
};

}  // namespace weft
