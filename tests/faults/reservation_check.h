// Checks that work behind the head of the queue is given none of the head's reserved GPUs, unless
// it ends before the head is expected to start. Who is behind follows from the API server's pods.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/report.h"
#include "tests/faults/scheduler_view.h"
#include "tests/support/world.h"

namespace weft {

class ReservationCheck {
 public:
  struct Counts {
    int holds = 0;  // Those on a node with reserved GPUs.
    int across_queues = 0;
  };

  ReservationCheck(World& world, const Report& report) : world_(world), report_(report) {}

  void see(const PodSpec& pod);
  // An Event says that pods are being evicted for this one.
  void see_preemptor(const std::string& uid);
  void see_restart();
  // Examines the holds that are new in the round that has just ended.
  void examine();

  const Counts& counts() const { return counts_; }

 private:
  // What decides a job's place in the queue, and what its pods ask.
  struct JobFacts {
    std::string queue;
    int priority = 0;
    Time first_created = kNever;
    Time last_created;
    bool may_go_first = false;  // A gang that has begun to start, or a preemptor, is served first.
    bool is_share = false;
    std::optional<Duration> runtime;
  };

  void examine_hold(const HoldView& hold, const ReservationView& reservation);
  static bool is_surely_behind(const JobFacts& job, const JobFacts& head);
  bool delays(const HoldView& hold, const ReservationView& reservation) const;
  const JobFacts& facts_of(const std::string& uid) const;

  World& world_;
  const Report& report_;
  std::map<std::string, JobFacts> jobs_;  // By job.
  std::vector<HoldView> holds_;           // These two are as of the last round.
  std::optional<ReservationView> reservation_;
  Counts counts_;
};

}  // namespace weft
