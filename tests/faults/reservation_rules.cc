#include "tests/faults/reservation_rules.h"

#include <algorithm>

namespace weft {

bool is_in_the_way(const audit::Pod& pod, const ReservationView& reservation) {
  return std::ranges::any_of(reservation.places, [&](const NodeGpus& place) {
    return place.node == pod.node && std::ranges::any_of(pod.cards, [&](int card) {
             return place.gpus.contains({static_cast<GpuIndex>(card)});
           });
  });
}

namespace {

// What the member asks that the place is for.
int amount_at(const NodeGpus& place, const Job& owner) {
  return owner.sets.empty() ? owner.like.asks : audit::kCard * place.gpus.size();
}

// No one takes the place of a pod that a reservation waits for: one that is on its GPUs, or that is
// on its nodes and ends before it starts.
void withhold_awaited(const ReservationView& reservation, audit::Snapshot& open) {
  const auto ends_in_time = [&](const audit::Pod& pod) {
    return reservation.start != kNever && pod.deadline &&
           *pod.deadline < (reservation.start - Workload::kGrace + 1ms).time_since_epoch() &&
           std::ranges::count(reservation.places, pod.node, &NodeGpus::node) > 0;
  };
  for (const audit::Pod& pod : open.pods) {
    if (pod.asks >= audit::kCard && (is_in_the_way(pod, reservation) || ends_in_time(pod))) {
      open.withheld.push_back({pod.node, pod.cards, pod.asks});
    }
  }
}

// The same goes for a pod whose quota it waits for, if the job could take that quota.
void protect_awaited_quota(const ReservationView& reservation, const Job& owner, const Job& job,
                           audit::Snapshot& open) {
  const std::string top = audit::path_of(*open.queues, owner.like.queue).back();
  if (!audit::contains(*open.queues, top, job.like.queue)) return;
  for (audit::Pod& pod : open.pods) {
    const bool is_awaited = reservation.awaited_for_quota.contains(pod.uid);
    if (is_awaited && audit::contains(*open.queues, top, pod.queue)) pod.is_preemptible = false;
  }
}

}  // namespace

audit::Snapshot ReservationRules::open_to(const Job& job) const {
  return withhold(job, [](auto&, auto&) { return true; });
}

audit::Snapshot ReservationRules::open_within(const std::string& guarantor, const Job& job) const {
  return withhold(job, [&](const Job& owner, const ReservationView& reservation) {
    const auto [firm, guaranteed] = strength_of(owner, reservation);
    return audit::contains(*snapshot_.queues, guarantor, owner.like.queue) || (firm && guaranteed);
  });
}

audit::Snapshot ReservationRules::open_to_reclaim(const std::string& guarantor,
                                                  const Job& job) const {
  return withhold(job, [&](const Job& owner, const ReservationView& reservation) {
    const auto [firm, guaranteed] = strength_of(owner, reservation);
    const bool is_inside = audit::contains(*snapshot_.queues, guarantor, owner.like.queue);
    return is_inside ? firm || guaranteed : firm && guaranteed;
  });
}

audit::Snapshot ReservationRules::withhold(const Job& job, const Binds& binds) const {
  audit::Snapshot open = snapshot_;
  for (const ReservationView& reservation : reservations_) {
    const auto entry = workload_.jobs().find(reservation.job);
    if (entry == workload_.jobs().end() || &entry->second == &job) continue;
    const Job& owner = entry->second;
    if (is_surely_ahead(job, owner) || !would_delay(job, reservation) ||
        !binds(owner, reservation)) {
      continue;
    }
    const bool gives_way = job.like.is_scavenger && world_.settings.evictions;
    const bool keeps_capacity = reservation.keeps_capacity && !gives_way;
    if (keeps_capacity) withhold_awaited(reservation, open);
    protect_awaited_quota(reservation, owner, job, open);
    for (const NodeGpus& place : reservation.places) {
      audit::Snapshot::Withheld& kept = open.withheld.emplace_back(
          audit::Snapshot::Withheld{.node = place.node, .amount = amount_at(place, owner)});
      if (reservation.keeps_quota) kept.queue = owner.like.queue;
      if (!keeps_capacity) continue;
      kept.cards = show(place.gpus);
      kept.apart_group = owner.like.apart_group;
      kept.spread_group = owner.like.spread_group;
    }
  }
  return open;
}

// Between queues, the order depends on their recent use, which the API server does not show.
bool ReservationRules::is_surely_ahead(const Job& job, const Job& owner) const {
  const bool is_elastic = workload_.count_lacking(job) == 0;
  return job.like.queue == owner.like.queue && job.like.priority > owner.like.priority &&
         !job.like.is_scavenger && !is_elastic && workload_.count_running(owner) == 0;
}

bool ReservationRules::would_delay(const Job& job, const ReservationView& reservation) const {
  if (!job.runtime) return !is_far_off(reservation);
  return reservation.start == kNever ||
         world_.its_time() + *job.runtime + Workload::kGrace > reservation.start;
}

bool ReservationRules::is_far_off(const ReservationView& reservation) const {
  if (!reservation.keeps_capacity) return false;
  const audit::Seconds horizon =
      (world_.its_time() + world_.settings.reservation_horizon).time_since_epoch();
  return std::ranges::any_of(snapshot_.pods, [&](const audit::Pod& pod) {
    // Two shares may fit one card together, and a scavenger is evicted.
    const bool must_end =
        pod.asks >= audit::kCard && !pod.is_scavenger && is_in_the_way(pod, reservation);
    return must_end && pod.deadline > horizon && !pod.terminating;
  });
}

ReservationRules::Strength ReservationRules::strength_of(const Job& owner,
                                                         const ReservationView& reservation) const {
  const bool may_be_firm =
      std::max(world_.now(), world_.its_time()) >= owner.submitted_at + world_.settings.max_wait;
  // The pods that it waits for no longer count when it starts.
  const auto is_awaited = [&](const audit::Pod& pod) { return is_in_the_way(pod, reservation); };
  audit::Usage usage = snapshot_.without(is_awaited).usage();
  std::set<std::string> models;
  for (const NodeGpus& place : reservation.places) {
    const std::string& model = snapshot_.nodes.at(place.node).model;
    audit::Pod member = owner.like;
    member.asks = amount_at(place, owner);
    usage.add(member, model);
    models.insert(model);
  }
  const bool may_be_guaranteed = std::ranges::any_of(
      audit::path_of(*snapshot_.queues, owner.like.queue), [&](const std::string& queue) {
        return std::ranges::none_of(
            models, [&](const std::string& model) { return usage.is_borrowing(queue, model); });
      });
  return {may_be_firm, may_be_guaranteed};
}

}  // namespace weft
