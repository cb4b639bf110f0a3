#include "placement/actions/consolidate.h"

#include <algorithm>
#include <deque>

#include "placement/actions/queue_heads.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// The search's work limits: it chooses again without each pod that has found no place.
constexpr int kMaxChoices = 32;
constexpr Steps kMaxConsolidationSteps = 1'000'000;
// A change to a PodDisruptionBudget wakes only the gangs that say they wait for one.
constexpr Duration kBudgetReview = 10s;

// Of pods with equal GPUs, the one that has run least is the cheapest.
Price price_move(const Pod& pod, Time now) {
  constexpr double kPerPod = 0.001;
  constexpr Duration kHalfway = 1h;
  const auto run = static_cast<double>(pod.time_run(now).count());
  const double age = run / (run + static_cast<double>(kHalfway.count()));
  return {{}, to_gpus(pod.entry.charge.amounts[kGpu]) + kPerPod * (1 + kPerPod * age)};
}

}  // namespace

std::int64_t count_parts_to_consolidate(const State& state) {
  std::int64_t free = 0;
  for (const Node& node : state.cluster().nodes()) {
    if (!node.takes_pods()) continue;
    const std::int64_t used = node.parts_of(node.usage.resources());
    free += std::max<std::int64_t>(node.usable_cards() * kWholeGpu - used, 0);
  }
  state.cluster().count_steps(std::ssize(state.cluster().nodes()));
  return free;
}

ActionResult Consolidate::run(Attempt& attempt, Cycle& cycle) {
  Gang& gang = attempt.gang;
  const Time now = cycle.now;
  if (!could_help(attempt) ||
      queue_.find_failure(Search::consolidation, gang, attempt.unmet->status, now) != nullptr) {
    return ActionResult::try_next_action;
  }
  const auto& [status, ask] = *attempt.unmet;
  const Steps steps = state_.cluster().steps();
  MoveSearch search{gang, ask, cycle};
  attempt.moves = select(search);
  if (attempt.moves) return ActionResult::try_next_action;

  FailedSearch failure = queue_.describe_failure(
      Search::consolidation, gang, GangSize::of(status, status.longest_stay(state_)), now);
  failure.retry_at = search.retry_at;
  failure.cache_time =
      cache_time_for(state_.accounting().count_pods() + std::ssize(state_.cluster().nodes()));
  failure.cost = state_.cluster().steps() - steps;
  queue_.add_failure(gang, status, std::move(failure));
  gang.retry_at = std::min(gang.retry_at, search.retry_at);
  return ActionResult::try_next_action;
}

// No pod is moved for an elastic member, or for a gang that has a place already.
bool Consolidate::could_help(const Attempt& attempt) {
  const Gang& gang = attempt.gang;
  if (state_.accounting().movable().empty() || !attempt.unmet || gang.domain_wait ||
      !gang.may_evict(state_.settings()) || !state_.pdbs().are_known) {
    return false;
  }
  const auto& [status, ask] = *attempt.unmet;
  return status.shortfall(status.stage()) > 0 &&
         !status.has_reservation(Reservation::Kind::member) &&
         admission_.is_within_limits(demand_of(ask), gang.scope());
}

std::optional<VictimSelection> Consolidate::select(MoveSearch& search) {
  reservations_.stop_withholding();
  if (count_parts_to_consolidate(state_) < demand_of(search.ask)[kGpu]) return std::nullopt;
  list_movable(search);
  const Steps limit = state_.cluster().steps() + kMaxConsolidationSteps;
  for (int i = 0; i < kMaxChoices && !search.movable.empty(); ++i) {
    std::optional<VictimSelection> selection = choose_victims(search);
    if (!selection) break;
    withhold_from_replacements(search, selection->victims);
    find_new_places(search, *selection);
    reservations_.stop_withholding();
    const std::size_t placed = selection->new_places.size();
    if (placed == selection->victims.size()) return selection;
    if (state_.cluster().steps() > limit) break;
    std::erase(search.movable, selection->victims[placed]);
  }
  return std::nullopt;
}

// Leaves out the pods for which no other node has capacity. In a full cluster those are all.
void Consolidate::list_movable(MoveSearch& search) {
  NodeIndex& index = admission_.planner().nodes();
  for (const auto& [arrival, pod] : state_.accounting().movable()) {
    const Request& request = pod->spec.request;
    const NodeIndex::Entry& nodes = index.of(request);
    const NodeId own = pod->allocation->node;
    const auto has_room = [&](NodeId id) {
      state_.cluster().count_steps(1);
      return id != own && index.bound_slots(nodes, id, request) > 0;
    };
    if (!pod->runs() || !nodes.open.any(has_room)) continue;
    if (const Time until = moves_.protected_until(*pod); search.cycle.now < until) {
      search.retry_at = std::min(search.retry_at, until);
    } else {
      search.movable.push_back(pod);
    }
  }
}

// Returns the largest victims first, since those are the hardest to place.
std::optional<VictimSelection> Consolidate::choose_victims(MoveSearch& search) {
  const Gang& gang = search.gang;
  const Time now = search.cycle.now;
  const Statement view = selector_.view_after_departures(gang, gang.respected, now);
  EvictionCandidates listed =
      list_for_eviction(state_, reservations_, gang,
                        {.scope = gang.scope(),
                         .respected = reservations_.list_heads(gang.respected),
                         .spared_nodes = gang.cleared_in_vain,
                         .among = search.movable,
                         .ignores_queues = true},
                        now);
  search.retry_at = std::min(search.retry_at, listed.more_at);
  if (!listed.pdbs.empty()) search.retry_at = std::min(search.retry_at, now + kBudgetReview);
  std::vector<Candidate>& candidates = listed.candidates;
  std::erase_if(candidates, [](const Candidate& each) {
    return each.pods.empty() || each.pods.front()->gang != nullptr;
  });
  for (Candidate& each : candidates) {
    each.price = price_move(*each.pods.front(), now);
    each.charge = {};
  }

  std::optional<VictimSet> chosen =
      find_victims(admission_, {search.ask, gang.scope(), candidates,
                                count_disruptions_allowed(listed, state_.pdbs(), now)});
  if (!chosen || chosen->candidates.empty()) return std::nullopt;
  std::ranges::stable_sort(chosen->candidates, std::greater(),
                           [&](std::size_t index) { return candidates[index].price; });
  VictimSelection selection{.allocations = std::move(chosen->placement)};
  for (const std::size_t index : chosen->candidates) {
    selection.victims.push_back(candidates[index].pods.front());
  }
  return selection;
}

// The replacements may stay longer than the gang, so more queue heads and windows can bind them.
void Consolidate::withhold_from_replacements(const MoveSearch& search,
                                             std::span<Pod* const> victims) {
  const Time now = search.cycle.now;
  const HeadsAhead ahead = list_heads_ahead(search.gang, /*has_precedence=*/false, search.cycle,
                                            state_, reservations_, Heads::related);
  HeadSet heads;
  WindowSet windows;
  for (const Pod* pod : victims) {
    const std::optional<Duration>& limit = pod->entry.runtime;
    const bool is_endless = !limit || !state_.pdbs().covering(pod->spec).empty();
    const Duration stay = is_endless ? Duration::max() : *limit + 2 * pod->spec.grace;
    heads.merge(list_delayed(ahead.binding, stay, now));
    heads.merge(list_delayed(ahead.yielding, stay, now));
    windows.merge(reservations_.windows().list_binding(pod->entry.charge.scope.queue,
                                                       /*gives_way=*/false, now, stay));
  }
  reservations_.withhold_on({}, &search.gang, heads, windows, now);
}

// It stops at the first victim that has no place. A place is reserved before any victim has left,
// so it cannot be on a node that a victim leaves or that the gang takes.
void Consolidate::find_new_places(const MoveSearch& search, VictimSelection& selection) {
  const Charge of_gang{search.gang.scope(), amounts_of(state_.cluster(), selection.allocations)};
  std::deque<Charge> of_replacements;
  Statement view = state_.open_statement();
  std::vector<NodeId> closed;
  for (const Pod* pod : selection.victims) {
    view.release(*pod->allocation);
    closed.push_back(pod->allocation->node);
  }
  for (const Allocation& each : selection.allocations) {
    view.allocate(each);
    closed.push_back(each.node);
  }
  view.charge(of_gang);

  for (const Pod* pod : selection.victims) {
    const Charge& charge = pod->entry.charge;
    view.refund(charge);
    const auto place = admission_.place(
        {.members = {{.request = &pod->spec.request, .rejected = closed, .profile = pod->profile}},
         .replicas = state_.replicas_of(*pod)},
        charge.scope);
    // The replacement counts toward the gang's own spread constraints.
    if (!place || !meets_pod_rules(state_.cluster(), search.ask, selection.allocations)) return;
    view.charge(of_replacements.emplace_back(
        Charge{charge.scope, amounts_of(state_.cluster(), *place), charge.limits_only}));
    selection.new_places.push_back(place->front());
  }
}

}  // namespace weft
