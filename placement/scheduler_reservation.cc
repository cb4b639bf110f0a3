// The first in line's reservation, the fence around all promised room, and the nodes' marks.

#include "placement/actions/candidates.h"
#include "placement/actions/shortlist.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

std::vector<const Allocation*> pointers_to(const std::vector<Allocation>& room) {
  std::vector<const Allocation*> pointers;
  pointers.reserve(room.size());
  for (const Allocation& allocation : room) pointers.push_back(&allocation);
  return pointers;
}

// On its being gone by the start.
bool counts_on(const Reservation& reservation, const Pod& pod, Time now) {
  return reservation.awaited.contains(pod.arrival) ||
         (reservation.start != kNever && pod.ends_by(now) <= reservation.start);
}

// Moves the room off GPUs that are free now and onto those that will be, where they are wired as
// well, so that the free ones need not idle.
void spare_idle_gpus(Reservation& reservation, const GangAsk& ask, const Cluster& cluster,
                     const Accounting& accounting) {
  std::map<NodeId, GpuSet> coming;
  for (const Allocation& allocation : reservation.room) {
    for (const Pod* pod : accounting.pods_on_node(allocation.node)) {
      if (!counts_on(reservation, *pod, accounting.now())) continue;
      coming[allocation.node] =
          coming[allocation.node] | (pod->allocation->gpus & cluster[allocation.node].healthy);
    }
  }
  for (const Allocation& allocation : reservation.room)
    coming[allocation.node] = coming[allocation.node] - allocation.gpus;

  for (std::size_t i = 0; i < reservation.room.size(); ++i) {
    Allocation& allocation = reservation.room[i];
    const Node& node = cluster[allocation.node];
    const auto wiring_of = [&](GpuSet gpus) {
      const auto choice = node.devices->choose(gpus, gpus.size(), ask.members[i].request->locality);
      return choice ? std::optional(choice->wiring) : std::nullopt;
    };
    GpuSet& others = coming[allocation.node];
    for (const GpuIndex idle : allocation.gpus & node.free_gpus()) {
      for (const GpuIndex busy : GpuSet(others)) {
        const GpuSet swapped = (allocation.gpus - GpuSet{idle}) | GpuSet{busy};
        if (wiring_of(swapped) != wiring_of(allocation.gpus)) continue;
        allocation.gpus = swapped;
        others = others - GpuSet{busy};
        break;
      }
    }
  }
}

}  // namespace

// When the members that wait would be gone, if they started now. A disruption budget can keep one
// past its time.
Time Scheduler::end_if_started(const Gang& gang, const GangStatus& status, Time now) const {
  Time end = now;
  for (const Pod* pod : status.available()) {
    const auto runtime = pod->runtime_in(accounting_.tree()[gang.queue].spec);
    end = std::max(end, runtime && budgets_.covering(pod->spec).empty()
                            ? now + *runtime + pod->spec.grace
                            : kNever);
  }
  return end;
}

// For a gang behind the first in line.
bool Scheduler::must_respect_reservation(const Gang& gang, const GangStatus& status,
                                         Time now) const {
  return !reservation_->room.empty() &&
         (reservation_->start == kNever || end_if_started(gang, status, now) > reservation_->start);
}

FencePosts Scheduler::plan_fence_for(const Gang& gang, bool leavers_stay, Time now) const {
  std::vector<Promise> promises(1);
  std::set<std::string_view> leads;  // A lone pod leaves its gang once it is bound.
  for (const auto& [arrival, other] : preempting_) {
    if (other == &gang) continue;
    leads.insert(other->preemption->lead);
    std::ranges::copy(pointers_to(other->preemption->room), std::back_inserter(promises[0].room));
  }
  promises[0].makes_way = [&](const Pod& pod) {
    const Gang* own = pod.gang;
    const bool takes_it_up =
        leads.contains(pod.uid()) ||
        (own != nullptr && own != &gang && own->preemption && pod.since >= own->preemption->began);
    return takes_it_up || (leavers_stay && pod.is_leaving(now));
  };
  const auto ends_in_time = [&](const Pod& pod) {
    return (leavers_stay || !pod.is_leaving(now)) && counts_on(*reservation_, pod, now);
  };
  if (gang.is_fenced) promises.push_back({pointers_to(reservation_->room), ends_in_time});
  return plan_fence(cluster_, accounting_, promises);
}

// It stays up for the next gang, which mostly needs the same.
void Scheduler::raise_fence(const Gang& gang, Time now) {
  const Fence::Purpose purpose(gang.preemption ? &gang : nullptr, gang.is_fenced);
  if (fence_.serves(purpose)) return;
  fence_.raise(purpose, plan_fence_for(gang, /*leavers_stay=*/true, now));
}

std::optional<Reservation> Scheduler::find_reservation(Gang& gang, const GangAsk& ask, Time now) {
  if (!could_fit_if_empty(cluster_, ask)) return std::nullopt;
  fence_.lower();
  Trial trial(cluster_);
  for (const Vacancy& vacancy : gang.vacancies) trial.release(vacancy.allocation);
  for (const auto& [node, post] : plan_fence_for(gang, /*leavers_stay=*/false, now)) {
    trial.allocate(post);
  }
  std::vector<Candidate> candidates;
  const auto wait_for = [&](std::span<Pod* const> pods_on_node) {
    candidates = list_by_end(pods_on_node, cluster_, gang, now);
    return find_victims(admission_, {ask, gang.scope(), candidates});
  };
  std::optional<VictimSet> victims;
  if (const auto nodes =
          shortlist_nodes(cluster_, planner_.networks().for_layout(ask.layout), accounting_, ask)) {
    std::vector<Pod*> pods_on_node;
    for (const NodeId node : *nodes) {
      std::ranges::copy(accounting_.pods_on_node(node), std::back_inserter(pods_on_node));
    }
    victims = wait_for(pods_on_node);
  }
  if (!victims) victims = wait_for(accounting_.all_pods());
  if (!victims) return std::nullopt;
  Reservation found{.gang = &gang,
                    .room = std::move(victims->room),
                    .awaited_gpus = victims->price.loss,
                    .start = std::max(Time(Duration(victims->price.rank[0])), now),
                    .gained_at = now};
  found.charge = {gang.scope(), amounts_of(cluster_, found.room), /*limits_only=*/true};
  for (const std::size_t index : victims->candidates) {
    found.awaited.insert(candidates[index].pods.front()->arrival);
  }
  spare_idle_gpus(found, ask, cluster_, accounting_);
  return found;
}

// Whether the gang is the first in line from here on.
bool Scheduler::reserve(Gang& gang, const GangAsk& ask, Time now) {
  if (!admission_.is_within_limits(demand_of(ask), gang.scope())) return false;
  const bool has_lapsed = now < gang.lapsed_until || cluster_.settings().reservation_timeout == 0s;
  const bool has_one = reservation_ && reservation_->gang == &gang;
  const bool is_sound = has_one && !reservation_->is_stale && reservation_->start >= now &&
                        (!reservation_->room.empty() || has_lapsed);
  if (!is_sound || now >= reservation_->review_at) {
    if (find_failure(FailedSearchCache::Search::reservation, gang, now) != nullptr) return false;
    std::optional<Reservation> found = find_reservation(gang, ask, now);
    if (!found && !is_sound) {
      futility_.note(FailedSearchCache::Search::reservation, gang,
                     {now, rest_after(accounting_.count_pods())});
      return false;
    }
    const auto outlook = [](const Reservation& each) {
      return std::pair(each.start, each.awaited_gpus);
    };
    const bool is_better = found && (!has_one || outlook(*found) < outlook(*reservation_));
    if (is_better || !is_sound) {
      if (!is_better && !reservation_->room.empty()) found->gained_at = reservation_->gained_at;
      if (found->start == kNever && has_lapsed) found->room.clear();
      set_reservation(std::move(found));
    }
    reservation_->review_at = now + rest_after(accounting_.count_pods());
  }
  lapse_if_idle(gang, now);
  return true;
}

// So that GPUs do not idle behind work that never ends. The gang stays first in line meanwhile, or
// the next one would idle them in its turn.
void Scheduler::lapse_if_idle(Gang& gang, Time now) {
  const Duration timeout = cluster_.settings().reservation_timeout;
  if (reservation_->start != kNever || timeout == 0s) return;
  if (!reservation_->room.empty() && now >= reservation_->gained_at + timeout) {
    gang.lapsed_until = now + timeout;
    Reservation lapsed = *reservation_;
    lapsed.room.clear();
    set_reservation(std::move(lapsed));
  }
  gang.retry_at =
      std::min(gang.retry_at,
               reservation_->room.empty() ? gang.lapsed_until : reservation_->gained_at + timeout);
}

void Scheduler::set_reservation(std::optional<Reservation> reservation) {
  const bool frees_room =
      reservation_ &&
      (!reservation || reservation->gang != reservation_->gang ||
       reservation->room != reservation_->room || reservation->start > reservation_->start);
  if (frees_room) cluster_.note_gain();
  reservation_ = std::move(reservation);
  news_at_ = accounting_.now();
  fence_.mark_stale();
}

}  // namespace weft
