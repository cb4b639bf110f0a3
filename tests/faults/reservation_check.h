// Examines each hold as it is made. Work behind a reservation's owner is given none of its GPUs,
// unless it does not delay the owner. Who is behind follows from the API server's pods.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/objects.h"
#include "tests/faults/report.h"
#include "tests/faults/scheduler_view.h"
#include "tests/support/world.h"

namespace weft {

class ReservationCheck {
 public:
  ReservationCheck(World& world, const audit::Queues& queues, const Report& report)
      : world_(world), queues_(queues), report_(report) {}

  void see(const PodSpec& pod);
  // An Event says that pods are being evicted for this one.
  void see_preemptor(const std::string& uid);
  void see_crash();
  // Examines the holds that are new in the round that has just ended.
  void examine(const RoundView& round);

  const Examined& examined() const { return examined_; }

 private:
  using Jobs = std::set<std::string>;

  // What decides a job's place in the queue, and what its pods ask.
  struct JobFacts {
    std::string queue;
    int priority = 0;
    Time first_created = kNever;
    Time last_created;
    bool has_begun = false;  // It is a gang with a member that was nominated or bound.
    bool has_preempted = false;
    bool is_share = false;
    bool is_scavenger = false;
    std::optional<Duration> runtime;
  };

  // Returns the owners of the reservations for which that has to wait for the next round.
  Jobs examine_hold(const HoldView& hold, const RoundView& round, const Jobs* only);
  void examine_hold(const HoldView& hold, const ReservationView& reservation);
  bool is_within_a_guarantee(const HoldView& hold) const;
  bool is_surely_behind(const HoldView& hold, const ReservationView& reservation) const;
  bool delays(const HoldView& hold, const ReservationView& reservation) const;

  World& world_;
  const audit::Queues& queues_;
  const Report& report_;
  std::map<std::string, JobFacts> jobs_;  // By job.
  std::vector<HoldView> holds_;           // These two are as of the last round.
  std::vector<ReservationView> reservations_;
  std::map<std::string, Jobs> postponed_;  // By the UID of the hold.
  Examined examined_ = {{"placed beside a reservation", 0},
                        {"placed beside a reservation of another queue", 0}};
};

}  // namespace weft
