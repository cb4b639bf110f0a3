#include "placement/state/reservations.h"

#include <set>
#include <string_view>
#include <utility>

#include "placement/search/admission.h"
#include "placement/state/quota_view.h"

#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

// The devices of a shared claim stay with its other pods, and a replacement needs none of its own.
void leave_shared_claims(State& state, Pod& pod) {
  ClaimedDevices own = *pod.allocation->devices;
  if (std::erase_if(own, [](const ClaimedDevice& each) { return each.has_other_users; }) == 0) {
    return;
  }
  const Node& node = state.cluster()[pod.allocation->node];
  Allocation allocation = without_devices(*pod.allocation, node, pod.spec.request);
  add_devices(allocation, node, pod.spec.request, std::move(own));
  state.reallocate(pod, std::move(allocation));
}

// What decides whom a queue head's reservation keeps out, apart from its place and its time.
auto binding_terms_of(const Reservation& head) {
  return std::tuple(head.status, head.is_for_quota, head.has_precedence,
                    head.is_firm && head.is_guaranteed);
}

bool awaits_victims(const Gang& preemptor, const Accounting& accounting, Time now) {
  return std::ranges::any_of(accounting.departing() | std::views::values, [&](const Pod* pod) {
    const bool is_still_to_evict = !pod->is_evicted() && !pod->spec.terminating;
    return pod->is_victim_of(preemptor) && (is_still_to_evict || pod->is_leaving(now));
  });
}

}  // namespace

std::span<const Reservation> Reservations::of(const Gang& owner, Kind kind) const {
  const auto entry = by_owner_.find(key_of(owner, kind));
  return entry == by_owner_.end() ? std::span<const Reservation>() : entry->second;
}

const Reservation* Reservations::find(const Gang& owner, Kind kind) const {
  const std::span<const Reservation> found = of(owner, kind);
  return found.empty() ? nullptr : &found.front();
}

std::vector<const Reservation*> Reservations::list_heads(const HeadSet& heads) const {
  std::vector<const Reservation*> found;
  for (const std::uint64_t arrival : heads) {
    const auto entry = by_owner_.find({Kind::queue_head, arrival});
    if (entry != by_owner_.end()) found.push_back(&entry->second.front());
  }
  return found;
}

GangsInOrder Reservations::owners(Kind kind) const {
  GangsInOrder gangs;
  for (const Reservation& each : all(kind)) gangs.emplace(each.owner->sort_key, each.owner);
  return gangs;
}

std::vector<const Reservation*> Reservations::list_unused_preemptions(const Gang& except) const {
  std::vector<const Reservation*> found;
  for (const Reservation& each : all(Kind::preemption)) {
    if (each.owner != &except && !each.is_in_use) found.push_back(&each);
  }
  return found;
}

void Reservations::add(Reservation reservation) {
  if (reservation.kind == Kind::member) {
    for (const Allocation& each : reservation.allocations) state_.cluster().allocate(each);
  } else {
    invalidate_withheld();
  }
  insert(std::move(reservation));
}

void Reservations::reserve_for_replacement(Pod& pod, Time now) {
  if (!pod.allocation || pod.gang == nullptr) return;
  leave_shared_claims(state_, pod);
  Allocation allocation = state_.surrender(pod);
  PodProfile replacement = *pod.profile;
  replacement.terminating = false;
  state_.cluster().replace_pod(
      allocation, std::make_shared<const PodProfile>(std::move(replacement)), /*is_reserved=*/true);
  insert({.kind = Kind::member,
          .owner = pod.gang,
          .allocations = {std::move(allocation)},
          .until = now + state_.settings().restart_hold,
          .stage = pod.membership().stage,
          .rank = pod.membership().rank,
          .minimum = pod.membership().minimum});
}

void Reservations::commit_members(Gang& owner, std::vector<Reservation> members,
                                  Statement& statement) {
  by_owner_.erase(key_of(owner, Kind::member));
  for (Reservation& each : members) insert(std::move(each));
  statement.commit();
}

void Reservations::set_queue_head(Reservation head) {
  const Reservation* old = find(*head.owner, Kind::queue_head);
  const bool has_moved = old == nullptr || head.allocations != old->allocations;
  head.plan = has_moved ? ++plans_ : old->plan;
  // With precedence, the gang itself may fit where it did not.
  const bool opens_capacity = old == nullptr ? head.has_precedence
                                             : has_moved || head.from > old->from ||
                                                   binding_terms_of(head) != binding_terms_of(*old);
  if (opens_capacity) note_opening(*head.owner);
  if (old == nullptr || opens_capacity || head.from != old->from || head.awaited != old->awaited) {
    note_head_change();
    invalidate_withheld();
  }
  by_owner_.erase(key_of(*head.owner, Kind::queue_head));
  insert(std::move(head));
}

// A head that moves or ends opens capacity, so the waiting gangs get another round. The order of
// the queues depends on which gangs are in a round, so heads can displace each other in turn. The
// limit ends those rounds.
void Reservations::note_opening(const Gang& head) {
  constexpr int kMaxOpenings = 8;
  if (++openings_[head.sort_key.arrival] <= kMaxOpenings) state_.cluster().note_gain();
}

void Reservations::note_head_change() {
  head_changed_at_ = state_.accounting().now();
  ++head_changes_;
}

void Reservations::mark_heads_stale(const std::function<bool(const Reservation&)>& is_affected) {
  for (auto each = by_owner_.lower_bound({Kind::queue_head, 0}); each != by_owner_.end(); ++each) {
    Reservation& head = each->second.front();
    head.is_stale = head.is_stale || is_affected(head);
  }
}

void Reservations::extend(const Gang& owner, Time until) {
  Time& current = by_owner_.at(key_of(owner, Kind::preemption)).front().until;
  current = std::max(current, until);
}

void Reservations::update(const Gang& owner, const std::function<void(Reservation&)>& change) {
  Reservation& reservation = by_owner_.at(key_of(owner, Kind::preemption)).front();
  unpost(reservation);
  index(reservation, false);
  change(reservation);
  index(reservation, true);
  post(reservation);
  invalidate_withheld();
}

void Reservations::release(const Gang& owner, Kind kind) {
  release_if(owner, kind, [](const Reservation&) { return true; });
}

void Reservations::release_if(const Gang& owner, Kind kind,
                              const std::function<bool(const Reservation&)>& is_over) {
  const auto entry = by_owner_.find(key_of(owner, kind));
  if (entry == by_owner_.end()) return;
  std::erase_if(entry->second, [&](const Reservation& reservation) {
    if (!is_over(reservation)) return false;
    unpost(reservation);
    index(reservation, false);
    if (kind != Kind::queue_head) state_.accounting().revise(reservation.charge.scope.queue);
    if (kind == Kind::member) {
      for (const Allocation& each : reservation.allocations) state_.cluster().release(each);
    } else {
      kind == Kind::queue_head ? note_opening(owner) : state_.cluster().note_gain();
      invalidate_withheld();
      if (kind == Kind::queue_head) note_head_change();
    }
    return true;
  });
  if (entry->second.empty()) by_owner_.erase(entry);
}

// The accounts have forgotten every charge.
void Reservations::reconfigure() {
  mark_heads_stale([](const Reservation&) { return true; });
  for (auto& [key, reservations] : by_owner_) {
    for (Reservation& each : reservations) post(each);
  }
}

Statement Reservations::view_for(const Gang& gang) {
  Statement view = state_.open_statement();
  for (const Reservation& member : of(gang, Kind::member)) {
    for (const Allocation& each : member.allocations) view.release(each);
  }
  for_each_chargeable(gang, [&](const Reservation& own) {
    if (is_posted(own)) view.refund(own.charge);
  });
  return view;
}

Statement Reservations::future_view_for(const Gang& gang, const HeadSet& respected,
                                        const WindowSet& windows, Time now,
                                        const NodeFilter& nodes) {
  stop_withholding();
  Statement view = view_for(gang);
  for (const auto& [arrival, charge] : heads_charged_) {
    if (!respected.contains(arrival)) view.refund(charge);
  }
  for (const auto& [node, allocation] :
       plan_withheld(&gang, respected, windows, /*leavers_stay=*/false, nodes, now)) {
    view.allocate(allocation);
  }
  for (const Allocation& pod : list_expected_pods(&gang, respected, nodes)) {
    view.allocate(pod);
  }
  return view;
}

Statement Reservations::view_outside(const WindowSet& windows, Time now) {
  WithheldByNode withheld;
  windows_.withhold(windows, windows_.find_booked(windows, /*leavers_stay=*/true, {}, now), {},
                    withheld);
  Statement view = state_.open_statement();
  for (const auto& [node, allocation] : withheld) view.allocate(allocation);
  return view;
}

Statement Reservations::view_without_reservations() {
  Statement view = state_.open_statement();
  for (const Reservation& reservation : all()) {
    if (reservation.kind == Kind::member) view.release(reservation.allocations.front());
    if (is_posted(reservation)) view.refund(reservation.charge);
  }
  return view;
}

void Reservations::keep_only_free_quota(const HeadSet& respected, Statement& view) {
  const Accounts& accounts = state_.accounting().accounts();
  for (const auto& [arrival, charge] : heads_charged_) {
    if (respected.contains(arrival)) {
      view.refund(refunds_.emplace_back(find_lacking(charge, accounts)));
    }
  }
}

void Reservations::withhold_from(const Gang& gang, const HeadSet& respected, Time now) {
  const Audience audience(find(gang, Kind::preemption) != nullptr ? &gang : nullptr, respected,
                          gang.windows);
  if (withheld_for_ == audience) return;
  withhold_on({}, &gang, respected, gang.windows, now);
  withheld_for_ = audience;
}

void Reservations::withhold_on(const NodeFilter& nodes, const Gang* gang, const HeadSet& respected,
                               const WindowSet& windows, Time now) {
  withheld_.set(plan_withheld(gang, respected, windows, /*leavers_stay=*/true, nodes, now));
  withheld_.set_expected_pods(list_expected_pods(gang, respected, nodes));
  invalidate_withheld();
}

void Reservations::stop_withholding() {
  withheld_.set({});
  withheld_.set_expected_pods({});
  invalidate_withheld();
}

// The pods that capacity is reserved for may never start. So they can close a node to the gang
// through its affinity and spread rules, and cannot open one.
std::vector<Allocation> Reservations::list_expected_pods(const Gang* gang, const HeadSet& respected,
                                                         const NodeFilter& nodes) const {
  std::vector<Allocation> pods;
  const auto add_pods_of = [&](const Reservation& reservation) {
    for (const Allocation& each : reservation.allocations) {
      if (!each.pod || (nodes && each.pod->rules.empty())) continue;
      if (!state_.cluster()[each.node].exists) continue;
      pods.push_back({.node = each.node, .pod = each.pod, .is_reserved = true});
    }
  };
  for (const Reservation* preemption : list_preemptions_on(nodes)) {
    if (preemption->owner != gang && !preemption->is_in_use) add_pods_of(*preemption);
  }
  for (const Reservation* head : list_heads(respected)) {
    if (head->keeps_capacity()) add_pods_of(*head);
  }
  return pods;
}

// With `leavers_stay`, the pods that are leaving are still allocated in the cluster that the result
// is meant for, and so cover a part of what is reserved.
WithheldByNode Reservations::plan_withheld(const Gang* gang, const HeadSet& respected,
                                           const WindowSet& windows, bool leavers_stay,
                                           const NodeFilter& nodes, Time now) const {
  std::vector<ReservedCapacity> reserved(1);
  std::set<std::string_view> leads;  // A lone pod leaves its gang once it is bound.
  for (const Reservation* preemption : list_preemptions_on(nodes)) {
    if (preemption->owner == gang) continue;
    leads.insert(preemption->lead);
    reserved[0].allocations.emplace_back(preemption->allocations);
  }
  reserved[0].is_covered_by = [&](const Pod& pod) {
    const bool is_anothers = pod.gang != nullptr && pod.gang != gang;
    const Reservation* its = is_anothers ? find(*pod.gang, Kind::preemption) : nullptr;
    const bool is_preemptor =
        leads.contains(pod.uid()) || (its != nullptr && pod.since >= its->from);
    return is_preemptor || (leavers_stay && pod.is_leaving(now));
  };
  const WindowReservations::Booked booked = windows_.find_booked(windows, leavers_stay, nodes, now);
  std::vector<const Reservation*> heads = list_heads(respected);
  std::ranges::stable_sort(heads, {}, &Reservation::from);
  for (const Reservation* head : heads) {
    const auto ends_in_time = [head, leavers_stay, now, &booked](const Pod& pod) {
      return (leavers_stay || !pod.is_leaving(now)) && head->counts_on(pod, now) &&
             !booked.covering.contains(&pod);
    };
    if (head->keeps_capacity()) reserved.push_back({{head->allocations}, ends_in_time});
  }
  // The gang's own preemption may have moved or ended a queue head's reservation. That does not
  // make the head's capacity a substitute for what the victims are about to free.
  const Reservation* own = gang == nullptr ? nullptr : find(*gang, Kind::preemption);
  if (!respected.empty() && leavers_stay && own != nullptr &&
      awaits_victims(*gang, state_.accounting(), now)) {
    reserved.push_back({{own->reserved_for_heads}, [](const Pod&) { return false; }});
  }
  WithheldByNode withheld = find_uncovered(state_.cluster(), state_.accounting(), reserved, nodes);
  windows_.withhold(windows, booked, nodes, withheld);
  return withheld;
}

void Reservations::insert(Reservation reservation) {
  const Key key = key_of(*reservation.owner, reservation.kind);
  index(reservation, true);
  post(by_owner_[key].emplace_back(std::move(reservation)));
}

void Reservations::index(const Reservation& reservation, bool is_there) {
  if (reservation.kind != Kind::preemption) return;
  const std::uint64_t owner = reservation.owner->sort_key.arrival;
  preemptions_with_rules_.erase(owner);
  for (const Allocation& each : reservation.allocations) {
    if (!is_there) {
      preemptions_by_node_.erase({each.node, owner});
      continue;
    }
    preemptions_by_node_.emplace(each.node, owner);
    if (each.pod && !each.pod->rules.empty()) preemptions_with_rules_.insert(owner);
  }
}

// It also lists those whose pods' rules reach other nodes.
std::vector<const Reservation*> Reservations::list_preemptions_on(const NodeFilter& nodes) const {
  std::vector<const Reservation*> found;
  if (!nodes || nodes->size() > preemptions_by_node_.size()) {
    for (const Reservation& each : all(Kind::preemption)) found.push_back(&each);
    return found;
  }
  std::set<std::uint64_t> owners = preemptions_with_rules_;
  nodes->for_each([&](NodeId node) {
    for (auto each = preemptions_by_node_.lower_bound({node, 0});
         each != preemptions_by_node_.end() && each->first == node; ++each) {
      owners.insert(each->second);
    }
  });
  for (const std::uint64_t owner : owners) {
    found.push_back(&by_owner_.at({Kind::preemption, owner}).front());
  }
  return found;
}

void Reservations::post(Reservation& reservation) {
  if (reservation.owner == viewer_ && reservation.kind != Kind::queue_head) return;
  reservation.charge = {};
  if (reservation.is_in_use) return;
  const bool is_head = reservation.kind == Kind::queue_head;
  reservation.charge = {reservation.owner->scope(),
                        {},
                        /*limits_only=*/is_head || reservation.owner->is_scavenger};
  for (const Allocation& each : reservation.allocations) {
    // A member on a node that is gone was not charged, so others may count on its quota by now.
    if (reservation.kind == Kind::member && !state_.cluster()[each.node].exists) continue;
    reservation.charge.amounts += amounts_of(state_.cluster(), each);
  }
  if (is_posted(reservation)) state_.accounting().accounts().add(reservation.charge);
}

void Reservations::unpost(const Reservation& reservation) {
  if (is_posted(reservation)) state_.accounting().accounts().remove(reservation.charge);
}

bool Reservations::is_posted(const Reservation& reservation) const {
  return reservation.kind != Kind::queue_head && reservation.owner != viewer_;
}

void Reservations::for_each_chargeable(const Gang& owner,
                                       const std::function<void(Reservation&)>& visit) {
  for (const Kind kind : {Kind::member, Kind::preemption}) {
    const auto entry = by_owner_.find(key_of(owner, kind));
    if (entry != by_owner_.end()) std::ranges::for_each(entry->second, visit);
  }
}

}  // namespace weft
