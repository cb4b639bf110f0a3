// The first in line's reservation, the fence around all promised room, and the nodes' marks.

#include "placement/occupants.h"
#include "placement/scheduler.h"
#include "placement/shortlist.h"

namespace weft {
namespace {

std::vector<const Claim*> pointers_to(const std::vector<Claim>& room) {
  std::vector<const Claim*> pointers;
  pointers.reserve(room.size());
  for (const Claim& claim : room) pointers.push_back(&claim);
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
                     const Books& books) {
  std::map<NodeId, GpuSet> coming;
  for (const Claim& claim : reservation.room) {
    for (const Pod* pod : books.tenants(claim.node)) {
      if (!counts_on(reservation, *pod, books.now())) continue;
      coming[claim.node] = coming[claim.node] | (pod->claim->gpus & cluster[claim.node].healthy);
    }
  }
  for (const Claim& claim : reservation.room) coming[claim.node] = coming[claim.node] - claim.gpus;

  for (std::size_t i = 0; i < reservation.room.size(); ++i) {
    Claim& claim = reservation.room[i];
    const Node& node = cluster[claim.node];
    const auto wiring_of = [&](GpuSet gpus) {
      const auto choice = node.devices->choose(gpus, gpus.size(), ask.members[i].request->locality);
      return choice ? std::optional(choice->wiring) : std::nullopt;
    };
    GpuSet& others = coming[claim.node];
    for (const GpuIndex idle : claim.gpus & node.free_gpus()) {
      for (const GpuIndex busy : GpuSet(others)) {
        const GpuSet swapped = (claim.gpus - GpuSet{idle}) | GpuSet{busy};
        if (wiring_of(swapped) != wiring_of(claim.gpus)) continue;
        claim.gpus = swapped;
        others = others - GpuSet{busy};
        break;
      }
    }
  }
}

}  // namespace

// When the members that wait would be gone, if they started now. A disruption budget can keep one
// past its time.
Time Scheduler::end_if_started(const Gang& gang, const RollCall& roll, Time now) const {
  Time end = now;
  for (const Pod* pod : roll.available()) {
    const auto runtime = pod->runtime_in(books_.tree()[gang.queue].spec);
    end = std::max(end, runtime && budgets_.covering(pod->spec).empty()
                            ? now + *runtime + pod->spec.grace
                            : kNever);
  }
  return end;
}

// For a gang behind the first in line.
bool Scheduler::must_respect_reservation(const Gang& gang, const RollCall& roll, Time now) const {
  return !reservation_->room.empty() &&
         (reservation_->start == kNever || end_if_started(gang, roll, now) > reservation_->start);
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
  if (gang.is_fenced && reservation_) {
    promises.push_back({pointers_to(reservation_->room), ends_in_time});
  }
  // The preemption may have moved or ended the reservation, which would return if its victims were
  // spared.
  if (gang.is_fenced && leavers_stay && gang.preemption && !gang.preemption->victims.empty()) {
    promises.push_back(
        {pointers_to(gang.preemption->reserved_for_head), [](const Pod&) { return false; }});
  }
  return plan_fence(cluster_, books_, promises);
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
  for (const Vacancy& vacancy : gang.vacancies) trial.release(vacancy.claim);
  for (const auto& [node, post] : plan_fence_for(gang, /*leavers_stay=*/false, now)) {
    trial.claim(post);
  }
  std::vector<Occupant> occupants;
  const auto wait_for = [&](std::span<Pod* const> tenants) {
    occupants = list_by_end(tenants, cluster_, gang, now);
    return find_clearing(admission_, {ask, gang.payer(), occupants});
  };
  std::optional<Clearing> clearing;
  if (const auto nodes =
          shortlist_nodes(cluster_, planner_.networks().for_layout(ask.layout), books_, ask)) {
    std::vector<Pod*> tenants;
    for (const NodeId node : *nodes) {
      std::ranges::copy(books_.tenants(node), std::back_inserter(tenants));
    }
    clearing = wait_for(tenants);
  }
  if (!clearing) clearing = wait_for(books_.all_tenants());
  if (!clearing) return std::nullopt;
  Reservation found{.gang = &gang,
                    .room = std::move(clearing->room),
                    .awaited_gpus = clearing->price.loss,
                    .start = std::max(Time(Duration(clearing->price.rank[0])), now),
                    .gained_at = now};
  found.charge = {gang.payer(), amounts_of(cluster_, found.room), /*limits_only=*/true};
  for (const std::size_t index : clearing->occupants) {
    found.awaited.insert(occupants[index].pods.front()->arrival);
  }
  spare_idle_gpus(found, ask, cluster_, books_);
  return found;
}

// Whether the gang is the first in line from here on.
bool Scheduler::reserve(Gang& gang, const GangAsk& ask, Time now) {
  if (!admission_.is_within_limits(demand_of(ask), gang.payer())) return false;
  const bool has_lapsed = now < gang.lapsed_until || cluster_.settings().reservation_timeout == 0s;
  const bool has_one = reservation_ && reservation_->gang == &gang;
  const bool is_sound = has_one && !reservation_->is_stale && reservation_->start >= now &&
                        (!reservation_->room.empty() || has_lapsed);
  if (!is_sound || now >= reservation_->review_at) {
    if (find_failure(Futility::Search::reservation, gang, now) != nullptr) return false;
    std::optional<Reservation> found = find_reservation(gang, ask, now);
    if (!found && !is_sound) {
      futility_.note(Futility::Search::reservation, gang,
                     {now, rest_after(books_.count_tenants())});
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
    reservation_->review_at = now + rest_after(books_.count_tenants());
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
  news_at_ = books_.now();
  fence_.mark_stale();
}

}  // namespace weft
