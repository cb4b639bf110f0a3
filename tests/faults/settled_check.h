// Examines a cluster in which nothing has moved for a while. Each job that still waits must have a
// reason, and each reservation must be of use.
#pragma once

#include "tests/faults/report.h"
#include "tests/faults/reservation_rules.h"

namespace weft {

class SettledCheck {
 public:
  SettledCheck(World& world, const Scenario& scenario, const Workload& workload);

  const std::vector<std::string>& findings() const { return findings_; }
  const Examined& examined() const { return examined_; }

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
  Examined examined_ = {{"left waiting", 0},
                        {"left waiting behind a reservation", 0},
                        {"left waiting within a guarantee", 0},
                        {"left waiting with roles", 0},
                        {"reservations left", 0}};
};

}  // namespace weft
