#include "tests/faults/reservation_check.h"

#include <algorithm>

#include "tests/faults/workload.h"

namespace weft {
namespace {

bool overlap(const NodeGpus& a, const NodeGpus& b) {
  return a.node == b.node && !(a.gpus & b.gpus).empty();
}

}  // namespace

void ReservationCheck::see(const PodSpec& pod) {
  JobFacts& job = jobs_[Workload::job_of(pod.ref.uid)];
  job.queue = pod.membership.queue.name;
  job.priority = pod.priority;
  job.first_created = std::min(job.first_created, pod.created);
  job.last_created = std::max(job.last_created, pod.created);
  job.is_share = pod.request.resources.gpus == 0;
  job.runtime = pod.terms.runtime;
  const bool has_begun = !pod.node.empty() || !pod.nominated_node.empty();
  job.may_go_first |= has_begun && !pod.membership.gang.empty();
}

void ReservationCheck::see_preemptor(const std::string& uid) {
  jobs_.at(Workload::job_of(uid)).may_go_first = true;
}

void ReservationCheck::see_restart() {
  holds_.clear();
  reservation_.reset();
}

// A gang behind the head has its attempt after the head's, so the reservation that it had to
// respect is the one at the end of the round.
void ReservationCheck::examine() {
  const std::vector<HoldView> held_before = std::exchange(holds_, view_holds(world_.scheduler()));
  const std::optional<ReservationView> reservation = view_reservation(world_.scheduler());
  const std::optional<ReservationView> before = std::exchange(reservation_, reservation);
  if (!reservation) return;
  std::erase_if(holds_, [&](const HoldView& hold) {
    const auto is_same = [&](const HoldView& each) {
      return each.uid == hold.uid && each.place == hold.place;
    };
    if (std::ranges::any_of(held_before, is_same)) return false;
    // A preemptor is served before the head, but its Event is sent only after this round. If it
    // took no GPU that was reserved until now, it counts as a preemptor at once.
    if ((!before || !delays(hold, *before)) &&
        keeps_capacity_for_preemptor(world_.scheduler(), hold.uid)) {
      see_preemptor(hold.uid);
    }
    // A round can end before the head has planned its reservation again. The hold of a gang that
    // may be ahead of the head is then examined after the next round.
    const bool is_too_early = reservation->is_stale &&
                              !is_surely_behind(facts_of(hold.uid), facts_of(reservation->member));
    if (!is_too_early) examine_hold(hold, *reservation);
    return is_too_early;
  });
}

void ReservationCheck::examine_hold(const HoldView& hold, const ReservationView& reservation) {
  const JobFacts& job = facts_of(hold.uid);
  const JobFacts& head = facts_of(reservation.member);
  if (&job == &head ||
      std::ranges::count(reservation.places, hold.place.node, &NodeGpus::node) == 0) {
    return;
  }
  ++counts_.holds;
  counts_.across_queues += job.queue != head.queue ? 1 : 0;
  if (!delays(hold, reservation)) return;
  // A job that is ahead may take reserved GPUs, and the head then waits for it to end.
  if (hold.is_awaited && !is_surely_behind(job, head)) return;
  report_(hold.uid + " delays the head of the queue, " + Workload::job_of(reservation.member));
}

// Between queues, the order depends on their recent use, which the API server does not show.
bool ReservationCheck::is_surely_behind(const JobFacts& job, const JobFacts& head) {
  if (job.may_go_first || job.queue != head.queue) return false;
  return job.priority == head.priority ? job.first_created > head.last_created
                                       : job.priority < head.priority;
}

bool ReservationCheck::delays(const HoldView& hold, const ReservationView& reservation) const {
  const JobFacts& job = facts_of(hold.uid);
  const bool ends_in_time =
      job.runtime && reservation.start != kNever &&
      world_.its_time() + *job.runtime + Workload::kGrace <= reservation.start;
  const bool may_share = job.is_share && facts_of(reservation.member).is_share;
  const auto overlaps = [&](const NodeGpus& each) { return overlap(each, hold.place); };
  return !ends_in_time && !may_share && std::ranges::any_of(reservation.places, overlaps);
}

const ReservationCheck::JobFacts& ReservationCheck::facts_of(const std::string& uid) const {
  return jobs_.at(Workload::job_of(uid));
}

}  // namespace weft
