// Which reservations may bind a job. The reservations are read from the scheduler, and all else
// from the API server's objects. Where that leaves doubt, a reservation is taken to bind.
#pragma once

#include "tests/faults/scheduler_view.h"
#include "tests/faults/workload.h"

namespace weft {

class ReservationRules {
 public:
  // The arguments must outlive it.
  ReservationRules(const World& world, const Workload& workload, const audit::Snapshot& snapshot,
                   std::span<const ReservationView> reservations)
      : world_(world), workload_(workload), snapshot_(snapshot), reservations_(reservations) {}

  // The cluster less what is reserved against the job.
  audit::Snapshot open_to(const Job& job) const;
  // The same for a job that stays within the guarantee of `guarantor`. A reservation of a queue
  // outside that one binds it only if it is both firm and within a guarantee.
  audit::Snapshot open_within(const std::string& guarantor, const Job& job) const;
  // If the job evicts a borrower, it also passes any reservation that is neither.
  audit::Snapshot open_to_reclaim(const std::string& guarantor, const Job& job) const;

 private:
  struct Strength {
    bool may_be_firm = false;
    bool may_be_guaranteed = false;
  };
  using Binds = std::function<bool(const Job& owner, const ReservationView&)>;

  audit::Snapshot withhold(const Job& job, const Binds& binds) const;
  bool is_surely_ahead(const Job& job, const Job& owner) const;
  bool would_delay(const Job& job, const ReservationView& reservation) const;
  bool is_far_off(const ReservationView& reservation) const;
  Strength strength_of(const Job& owner, const ReservationView& reservation) const;

  const World& world_;
  const Workload& workload_;
  const audit::Snapshot& snapshot_;
  std::span<const ReservationView> reservations_;
};

// Whether the pod is on one of the reservation's GPUs.
bool is_in_the_way(const audit::Pod& pod, const ReservationView& reservation);

}  // namespace weft
