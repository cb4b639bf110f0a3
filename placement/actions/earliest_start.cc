#include "placement/actions/earliest_start.h"

#include <algorithm>

#include "placement/actions/reservation_lapse.h"
#include "placement/actions/shortlist.h"
#include "placement/search/victim_search.h"

namespace weft {
namespace {

// The GPUs on each reserved node that will be free by the start and are not reserved.
std::map<NodeId, GpuSet> find_spare_gpus(const Reservation& head, const State& state) {
  std::map<NodeId, GpuSet> spare;
  for (const Allocation& allocation : head.allocations) {
    GpuSet& gpus = spare[allocation.node];
    for (const Pod* pod : state.accounting().pods_on_node(allocation.node)) {
      if (!head.counts_on(*pod, state.accounting().now())) continue;
      gpus = gpus | (pod->allocation->gpus & state.cluster()[allocation.node].healthy);
    }
  }
  for (const Allocation& each : head.allocations) spare[each.node] = spare[each.node] - each.gpus;
  return spare;
}

// Moves the reservation from GPUs that are free now to equally well linked GPUs that will be free
// in time, so that the free ones need not idle.
void avoid_idle_gpus(Reservation& head, const StartQuestion& question, const State& state) {
  const GangAsk& ask = question.ask;
  std::map<NodeId, GpuSet> spare = find_spare_gpus(head, state);
  for (const Reservation* other : question.beside) {
    for (const Allocation& each : other->allocations) {
      spare[each.node] = spare[each.node] - each.gpus;
    }
  }
  for (std::size_t i = 0; i < head.allocations.size(); ++i) {
    Allocation& allocation = head.allocations[i];
    const Node& node = state.cluster()[allocation.node];
    const auto wiring_of = [&](GpuSet gpus) {
      const auto choice = node.devices->choose(gpus, gpus.size(), ask.members[i].request->locality);
      return choice ? std::optional(choice->wiring) : std::nullopt;
    };
    GpuSet& others = spare[allocation.node];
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

// Every pod has some size, so that fewer pods without GPUs are still less to wait for.
double size_to_await(double gpus) { return gpus + 0.001; }

// For a pod whose end is not known, this is mostly the hours that it is likely to run on. Runtimes
// have a long tail, so without an expected-runtime that is as long as it has run.
double loss_without_known_end(double gpus, Time expected_end, Duration time_run, Time now) {
  constexpr double kHoursForAGpu = 0.25;
  const Duration left =
      expected_end != kNever && expected_end > now ? expected_end - now : time_run;
  return std::chrono::duration<double, std::ratio<3600>>(left).count() +
         kHoursForAGpu * size_to_await(gpus);
}

double gpus_to_await(const Pod& pod, const Gang& gang, const State& state) {
  if (gives_way(pod, gang, state)) return 0;
  return to_gpus(state.cluster()[pod.allocation->node].parts_of(pod.allocation->resources));
}

// Lists the pods that a gang could wait for, priced by when they must end and then by size. An end
// that is not known is taken to come at the horizon, so that it is preferred to one that is far
// off.
class AwaitedLister {
 public:
  AwaitedLister(const State& state, const StartQuestion& question, Time now)
      : state_(state),
        question_(question),
        gang_(question.gang),
        may_evict_(gang_.may_evict(state.settings())),
        may_reclaim_(state.accounting().accounts().find_guarantor(gang_.queue,
                                                                  gang_.next_demand()) != kNoQueue),
        overdue_at_(overdue_at(gang_, state.settings())),
        now_(now) {}

  std::vector<Candidate> list(std::span<Pod* const> pods) const {
    std::vector<Candidate> candidates;
    candidates.reserve(pods.size());
    for (Pod* pod : pods) {
      if (pod->gang == &gang_ && !pod->spec.terminating) continue;
      const Time end = end_of(*pod);
      if (end == kNever && !question_.waits_for_any_pod && !is_expected_to_leave(*pod)) continue;
      const Time rank = end == kNever ? now_ + state_.settings().reservation_horizon + 1ms : end;
      const Allocation& allocation = *pod->allocation;
      const double gpus = gpus_to_await(*pod, gang_, state_);
      const double loss = end == kNever ? loss_without_known_end(gpus, pod->entry.expected_end,
                                                                 pod->time_run(now_), now_)
                                        : size_to_await(gpus);
      Candidate& added = candidates.emplace_back(
          Candidate{.pods = {pod}, .price = {{rank.time_since_epoch().count()}, loss}});
      if (shares_a_quota(*pod)) added.charge = pod->entry.charge;
      if (!is_awaited_by_another(*pod)) added.allocations = {&allocation};
    }
    return candidates;
  }

  // The same, as far as a VictimIndex can tell.
  void estimate(NodeId /*id*/, const VictimIndex::Records& node, std::int64_t latest,
                std::vector<Departure>& out) const {
    const Time unknown = now_ + state_.settings().reservation_horizon + 1ms;
    const bool stops_early = latest < unknown.time_since_epoch().count() && !node.has_scavengers;
    if (stops_early && node.earliest_end.time_since_epoch().count() > latest) return;
    for (const VictimIndex::Record& pod : node.pods) {
      if (stops_early && pod.ends_by.time_since_epoch().count() > latest) break;
      const bool gives_way = pod.is_scavenger && may_evict_;
      const bool has_end = pod.ends_by != kNever && pod.ends_by >= now_ - Pod::kOverdue;
      if (!has_end && !gives_way && !question_.waits_for_any_pod && !may_leave(pod)) continue;
      const Time end = gives_way ? now_ : (has_end ? std::max(pod.ends_by, now_) : unknown);
      const double gpus = to_gpus(pod.takes.gpus);
      const Duration time_run = now_ - std::min(pod.running_since, now_);
      const double loss = gives_way || has_end
                              ? size_to_await(gpus)
                              : loss_without_known_end(gpus, pod.expected_end, time_run, now_);
      out.emplace_back(pod, Price{{end.time_since_epoch().count()}, loss});
    }
  }

  Time end_of(const Pod& pod) const {
    return gives_way(pod, gang_, state_) ? std::min(now_ + pod.spec.grace, pod.ends_by(now_))
                                         : pod.ends_by(now_);
  }

  Time gives_up_on(const Pod& pod) const {
    return given_up_at(pod, overdue_at_, state_.settings());
  }

  // For a pod with no known end.
  bool is_expected_to_leave(const Pod& pod) const {
    if (!pod.spec.ours || pod.is_stuck(now_) || now_ >= gives_up_on(pod)) {
      return false;
    }
    return !pod.membership().is_service || pod.entry.runtime || could_be_evicted(pod);
  }

 private:
  bool may_leave(const VictimIndex::Record& pod) const {
    if (pod.queue == kNoQueue) return false;
    const bool has_grounds =
        pod.queue == gang_.queue ? pod.priority < gang_.priority() : may_reclaim_;
    return !pod.is_service || pod.ends_by != kNever || (may_evict_ && has_grounds);
  }

  bool could_be_evicted(const Pod& pod) const {
    const Charge& charge = pod.entry.charge;
    if (!may_evict_ || !pod.spec.terms.preemptible) return false;
    if (charge.scope.queue == gang_.queue) return pod.entry.priority < gang_.priority();
    return may_reclaim_ &&
           state_.accounting().accounts().how_borrowed(charge, gang_.queue) != Borrowed::none;
  }

  bool shares_a_quota(const Pod& pod) const {
    const QueueTree& tree = state_.accounting().tree();
    const QueueId queue = pod.entry.charge.scope.queue;
    return has_bounds_ && queue != kNoQueue && tree.contains(tree[gang_.queue].path.back(), queue);
  }

  bool is_awaited_by_another(const Pod& pod) const {
    if (question_.kept_for_bookings.contains(&pod)) return true;
    return std::ranges::any_of(question_.beside, [&](const Reservation* head) {
      return head->keeps_capacity() && head->is_on(pod.allocation->node) && !pod.is_leaving(now_) &&
             head->counts_on(pod, now_);
    });
  }

  const State& state_;
  const StartQuestion& question_;
  const Gang& gang_;
  const bool may_evict_;
  const bool may_reclaim_;
  const bool has_bounds_ = !state_.accounting().accounts().headroom(gang_.scope()).bounds().empty();
  const Time overdue_at_;
  const Time now_;
};

std::optional<Reservation> wait_for(const SearchArea& area, const State& state,
                                    Admission& admission, const StartQuestion& question,
                                    const FutureView& future, Time now) {
  const Statement view = future.open(area.nodes);
  const AwaitedLister lister(state, question, now);
  const std::vector<Candidate> candidates =
      lister.list(area.pods ? *area.pods : state.accounting().all_pods());
  auto awaited = find_victims(admission, {area.ask, question.gang.scope(), candidates});
  if (!awaited) return std::nullopt;

  Reservation head{.kind = Reservation::Kind::queue_head,
                   .owner = &question.gang,
                   .allocations = std::move(awaited->placement),
                   .from = now,
                   .not_before = now};
  for (const std::size_t index : awaited->candidates) {
    const Pod& pod = *candidates[index].pods.front();
    const Time end = lister.end_of(pod);
    head.awaited.insert(pod.arrival);
    head.awaited_gpus += size_to_await(gpus_to_await(pod, question.gang, state));
    head.from = std::max(head.from, end);
    if (end == kNever) {
      head.until = std::min(head.until, lister.gives_up_on(pod));
    } else {
      head.not_before = std::max(head.not_before, end);
    }
  }
  if (head.not_before > now + state.settings().reservation_horizon) {
    head.status = Reservation::Status::far_off;
  }
  std::set<Dimensions> kinds;
  for (const Allocation& each : head.allocations) {
    const Node& node = state.cluster()[each.node];
    if (node.parts_of(each.resources) > 0) kinds.insert(node.models);
  }
  head.gpu_kinds.assign(kinds.begin(), kinds.end());
  for (const Reservation* other : question.beside) head.planned_beside.insert(other->plan);
  avoid_idle_gpus(head, question, state);
  return head;
}

}  // namespace

bool waits_in_vain(const Reservation& head, const State& state, const StartQuestion& question,
                   Time now) {
  const AwaitedLister lister(state, question, now);
  return std::ranges::any_of(head.allocations, [&](const Allocation& each) {
    return std::ranges::any_of(state.accounting().pods_on_node(each.node), [&](const Pod* pod) {
      return head.awaited.contains(pod->arrival) && lister.end_of(*pod) == kNever &&
             !lister.is_expected_to_leave(*pod);
    });
  });
}

double count_awaited_gpus(const Reservation& head, const State& state) {
  double gpus = 0;
  for (const Pod* pod : state.accounting().all_pods()) {
    if (!head.awaited.contains(pod->arrival)) continue;
    gpus += size_to_await(gpus_to_await(*pod, *head.owner, state));
  }
  return gpus;
}

bool gives_way(const Pod& pod, const Gang& gang, const State& state) {
  return pod.spec.terms.scavenger && (pod.gang == nullptr || pod.gang->is_scavenger) &&
         gang.may_evict(state.settings()) && !pod.spec.terminating && pod.refusals == 0 &&
         state.pdbs().covering(pod.spec).empty();
}

std::optional<Reservation> find_earliest_start(const State& state, Admission& admission,
                                               VictimIndex& index, const StartQuestion& question,
                                               const FutureView& view, Time now) {
  if (!could_fit_if_empty(admission, question.ask)) return std::nullopt;
  for (const Extent extent : {Extent::cheapest, Extent::all}) {
    if (!needs_a_shortlist(state)) break;
    ShortlistAsk ask{question.ask, question.gang.scope(), view.withheld, extent};
    std::ranges::copy_if(question.beside, std::back_inserter(ask.reservations),
                         &Reservation::keeps_capacity);
    const AwaitedLister lister(state, question, now);
    const Shortlist shortlist =
        make_shortlist(admission, index, ask, std::bind_front(&AwaitedLister::estimate, &lister));
    if (shortlist.nodes.empty()) return std::nullopt;
    std::optional<Reservation> head =
        wait_for({question.ask, shortlist, admission.planner(), state.accounting()}, state,
                 admission, question, view, now);
    const Time horizon = now + state.settings().reservation_horizon + 1ms;
    const bool is_all_far_off = shortlist.estimate.rank[0] > horizon.time_since_epoch().count();
    if (head && (head->status != Reservation::Status::far_off || is_all_far_off)) return head;
    if (!shortlist.is_local) break;
    if (shortlist.has_every_node) return head;
  }
  return wait_for(SearchArea(question.ask), state, admission, question, view, now);
}

}  // namespace weft
