#include "tests/faults/reservation_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tests/faults/workload.h"

namespace weft {
namespace {

bool overlap(const NodeGpus& a, const NodeGpus& b) {
  return a.node == b.node && !(a.gpus & b.gpus).empty();
}

}  // namespace

void ReservationCheck::see(const PodSpec& pod) {
  JobFacts& job = jobs_[job_of(pod.ref.uid)];
  job.queue = pod.membership.queue.name;
  job.priority = pod.priority;
  job.first_created = std::min(job.first_created, pod.created);
  job.last_created = std::max(job.last_created, pod.created);
  job.is_share = pod.request.resources.gpus == 0;
  job.is_scavenger = pod.terms.scavenger;
  job.runtime = pod.terms.runtime;
  job.has_begun |=
      (!pod.node.empty() || !pod.nominated_node.empty()) && !pod.membership.gang.empty();
}

void ReservationCheck::see_preemptor(const std::string& uid) {
  jobs_.at(job_of(uid)).has_preempted = true;
}

void ReservationCheck::see_crash() {
  holds_.clear();
  reservations_.clear();
}

// A gang behind a reservation's owner has its attempt after the owner's, so the reservation that it
// had to respect is the one at the end of the round.
void ReservationCheck::examine(const RoundView& round) {
  const auto postponed_before = std::exchange(postponed_, {});
  for (const HoldView& hold : round.holds) {
    const bool is_known = std::ranges::any_of(holds_, [&](const HoldView& each) {
      return each.uid == hold.uid && each.place == hold.place;
    });
    const auto owners = postponed_before.find(hold.uid);
    if (is_known && owners == postponed_before.end()) continue;
    Jobs postponed = examine_hold(hold, round, is_known ? &owners->second : nullptr);
    if (!postponed.empty()) postponed_[hold.uid] = std::move(postponed);
  }
  holds_ = round.holds;
  reservations_ = round.reservations;
}

ReservationCheck::Jobs ReservationCheck::examine_hold(const HoldView& hold, const RoundView& round,
                                                      const Jobs* only) {
  // A preemptor is served first, but its Event is sent only after this round. If it took no GPU
  // that was reserved until now, or reclaims its guarantee, it counts as a preemptor at once.
  const auto is_delayed = [&](const ReservationView& each) { return delays(hold, each); };
  if (keeps_capacity_for_preemptor(world_.scheduler(), hold.uid) &&
      (std::ranges::none_of(reservations_, is_delayed) || is_within_a_guarantee(hold))) {
    see_preemptor(hold.uid);
  }
  // A round can end before an owner has planned its reservation again. The hold of a gang that may
  // be ahead of it is then examined after the next round.
  Jobs postponed;
  for (const ReservationView& reservation : round.reservations) {
    if (only != nullptr && !only->contains(reservation.job)) continue;
    if (reservation.is_stale && !is_surely_behind(hold, reservation)) {
      postponed.insert(reservation.job);
    } else {
      examine_hold(hold, reservation);
    }
  }
  return postponed;
}

void ReservationCheck::examine_hold(const HoldView& hold, const ReservationView& reservation) {
  const std::string job = job_of(hold.uid);
  if (job == reservation.job || !reservation.keeps_capacity ||
      std::ranges::count(reservation.places, hold.place.node, &NodeGpus::node) == 0) {
    return;
  }
  ++examined_["placed beside a reservation"];
  examined_["placed beside a reservation of another queue"] +=
      jobs_.at(job).queue != jobs_.at(reservation.job).queue ? 1 : 0;
  if (!delays(hold, reservation)) return;
  // A job that is ahead may take reserved GPUs, and the owner then waits for it to end.
  if (hold.awaited_by.contains(reservation.job) && !is_surely_behind(hold, reservation)) return;
  report_(fmt::format("{} on {}:{} delays {}, whose GPUs are reserved", hold.uid, hold.place.node,
                      hold.place.gpus.to_string(), reservation.job));
}

bool ReservationCheck::is_within_a_guarantee(const HoldView& hold) const {
  const audit::Snapshot snapshot = take_snapshot(world_, queues_);
  const auto node = snapshot.nodes.find(hold.place.node);
  if (node == snapshot.nodes.end() || !world_.pods().contains(hold.uid)) return true;
  const audit::Pod pod = show(world_.pod(hold.uid));
  audit::Usage usage =
      snapshot.without([](const audit::Pod& each) { return each.terminating; }).usage();
  usage.add(pod, node->second.model);
  return std::ranges::any_of(audit::path_of(queues_, pod.queue), [&](const std::string& queue) {
    return !usage.is_borrowing(queue, node->second.model);
  });
}

// Between queues, the order depends on their recent use, which the API server does not show. A
// preemptor is served first, and so are the members that a started gang lacks.
bool ReservationCheck::is_surely_behind(const HoldView& hold,
                                        const ReservationView& reservation) const {
  const JobFacts& job = jobs_.at(job_of(hold.uid));
  const JobFacts& owner = jobs_.at(reservation.job);
  if (job.has_preempted || (job.has_begun && !hold.is_elastic) || job.queue != owner.queue) {
    return false;
  }
  return job.priority == owner.priority ? job.first_created > owner.last_created
                                        : job.priority < owner.priority;
}

bool ReservationCheck::delays(const HoldView& hold, const ReservationView& reservation) const {
  const JobFacts& job = jobs_.at(job_of(hold.uid));
  const Time now = world_.its_time();
  const bool is_far_off = reservation.not_before > now + world_.settings.reservation_horizon;
  const Time due = is_far_off ? reservation.not_before : reservation.start;
  const bool is_harmless =
      job.runtime ? due != kNever && now + *job.runtime + Workload::kGrace <= due : is_far_off;
  const bool may_share = job.is_share && jobs_.at(reservation.job).is_share;
  const auto overlaps = [&](const NodeGpus& each) { return overlap(each, hold.place); };
  return reservation.keeps_capacity && !is_harmless && !may_share && !job.is_scavenger &&
         std::ranges::any_of(reservation.places, overlaps);
}

}  // namespace weft
