#include "tests/faults/reservation_check.h"

#include <algorithm>
#include <set>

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
  rounds_ = 0;
}

void ReservationCheck::examine() {
  const std::vector<HoldView> held_before = std::exchange(holds_, view_holds(world_.scheduler()));
  const auto before = std::exchange(reservation_, view_reservation(world_.scheduler()));
  const std::uint64_t rounds_before = std::exchange(rounds_, world_.scheduler().rounds());
  if (!reservation_) return;
  for (const HoldView& hold : holds_) {
    const auto is_same = [&](const HoldView& each) {
      return each.uid == hold.uid && each.place == hold.place;
    };
    if (std::ranges::any_of(held_before, is_same)) continue;
    // The reservation may have moved to these GPUs after the pod was given them: from where it was
    // last seen, or from where an earlier round of the same call put it. That round is not seen. It
    // is allowed for if there was no reservation, or if a gang ahead may have displaced it briefly.
    const bool has_unseen_round =
        rounds_ > rounds_before + 1 && (!before || another_gang_lacks_a_hold(hold));
    const bool may_have_moved = has_unseen_round || (before && !delays(hold, *before));
    examine_hold(hold, *reservation_, may_have_moved);
  }
}

void ReservationCheck::examine_hold(const HoldView& hold, const ReservationView& reservation,
                                    bool may_have_moved) {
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
  const bool may_be_ahead = !is_surely_behind(job, head);
  if (hold.is_awaited && (may_be_ahead || may_have_moved)) return;
  report_(hold.uid + " delays the head of the queue, " + Workload::job_of(reservation.member));
}

// A running gang's waiting member goes first. It can be given reserved GPUs and lose them to a
// preemptor within one call.
bool ReservationCheck::another_gang_lacks_a_hold(const HoldView& hold) const {
  std::set<std::string> running;
  std::set<std::string> waiting;
  for (const auto& [uid, pod] : world_.pods()) {
    if (!pod.node.empty()) running.insert(Workload::job_of(uid));
    if (pod.node.empty() && std::ranges::count(holds_, uid, &HoldView::uid) == 0) {
      waiting.insert(Workload::job_of(uid));
    }
  }
  waiting.erase(Workload::job_of(hold.uid));
  waiting.erase(Workload::job_of(reservation_->member));
  return std::ranges::any_of(waiting,
                             [&](const std::string& job) { return running.contains(job); });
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
