#include "placement/actions/windows.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/actions/gang_restart.h"
#include "placement/state/elastic_members.h"

namespace weft {
namespace {

// Disruption budgets and minRuntime allow an eviction without causing a round.
constexpr Duration kWindowReview = 30s;
// A calendar may hold many bookings, and the place of one that is far off matters little.
constexpr Duration kFarOffPlanLifetime = 10min;

bool have_same_place(const WindowReservation& one, const WindowReservation& other) {
  return one.window == other.window && one.queue == other.queue &&
         one.allocations == other.allocations && (one.unused_gpus > 0) == (other.unused_gpus > 0);
}

// The pod, with the rest of its gang if that cannot run without it.
std::vector<Pod*> list_evicted_with(Pod& pod) {
  std::vector<Pod*> pods = {&pod};
  if (pod.gang == nullptr || can_do_without(*pod.gang, pods)) return pods;
  std::ranges::copy_if(pod.gang->members, std::back_inserter(pods),
                       [&](const Pod* other) { return other != &pod && other->runs(); });
  return pods;
}

EvictionCause describe_window_cause(const Window& window, bool is_whole_gang) {
  const std::string_view company = is_whole_gang ? " with its whole gang" : "";
  if (window.is_booking()) {
    return {.reason = "EvictedForBooking",
            .text = fmt::format("Evicted{} to free GPUs for queue {}, which has {}.", company,
                                window.queue, window.describe()),
            .preemptor = {.queue = window.queue}};
  }
  return {.reason = "EvictedForMaintenance",
          .text = fmt::format("Evicted{} for {}, because this pod is scavenger work.", company,
                              window.describe())};
}

}  // namespace

void Windows::refresh(Time now) {
  const Stamp stamp = state_.cluster().last_topology_change();
  const bool is_unused = state_.settings().windows.empty() && selected_.empty();
  if (!is_unused && (stamp != selected_as_of_ || now >= next_change_)) {
    selected_as_of_ = stamp;
    if (now >= next_change_) {
      // The reasons for which gangs wait change, even if no window has ended.
      for (const auto& [sort_key, gang] : queue_.waiting()) queue_.mark_changed(gang);
      reservations_.mark_heads_stale([](const Reservation&) { return true; });
      queue_.forget_failures();
    }
    select_nodes(now);
    events_.forget_old(now);
    plan(now);
    end_holds_on_closed_nodes(now);
  }
  has_refreshed_ = true;
}

void Windows::select_nodes(Time now) {
  const Settings& settings = state_.settings();
  selected_.clear();
  far_off_due_at_ = now;
  next_change_ = kNever;
  for (std::size_t position = 0; position < settings.windows.size(); ++position) {
    const Window& window = settings.windows[position];
    if (window.until <= now) continue;
    selected_[position] = list_selected_nodes(window, state_.cluster());
    for (const Time at : {window.from - settings.reservation_horizon, window.from, window.until}) {
      if (at > now) next_change_ = std::min(next_change_, at);
    }
  }
}

// Maintenance comes first, since bookings avoid it. The bookings with the least choice come next.
void Windows::plan(Time now) {
  const std::vector<Window>& windows = state_.settings().windows;
  std::vector<std::size_t> order;
  order.reserve(selected_.size());
  for (const auto& [position, nodes] : selected_) order.push_back(position);
  std::ranges::stable_sort(order, {}, [&](std::size_t position) {
    const Window& window = windows[position];
    return std::tuple(window.is_booking(), selected_.at(position).size(), window.topology.empty(),
                      window.from);
  });

  WindowReservations::ByPosition planned;
  plans_.clear();
  const bool are_far_off_due = now >= far_off_due_at_;
  if (are_far_off_due) far_off_due_at_ = now + kFarOffPlanLifetime;
  for (const std::size_t position : order) {
    const Window& window = windows[position];
    const bool is_far_off = reservations_.windows().is_far_off(window, now);
    const WindowReservation* current = find_current(window);
    if (is_far_off && !are_far_off_due && current != nullptr) {
      planned.emplace(position, *current);
      continue;
    }
    WindowReservation next{
        {.kind = window.is_booking() ? Reservation::Kind::booking : Reservation::Kind::maintenance,
         .from = window.from,
         .until = window.until,
         .status = is_far_off ? Reservation::Status::far_off : Reservation::Status::full},
        window};
    if (!window.is_booking()) {
      selected_.at(position).for_each(
          [&](NodeId node) { next.allocations.push_back({node, {.pods = kBlocksWholeNode}}); });
    } else if (const auto queue = state_.accounting().tree().find_with_descendants(window.queue)) {
      BookingQuestion question{window, *queue, selected_.at(position)};
      question.current = current;
      question.is_inherited = !has_refreshed_;
      for (const auto& [ignored, other] : planned) question.beside.push_back(&other);
      const BookingPlan& plan = plans_[position] =
          plan_booking(state_, reservations_, networks_, question, now);
      next.queue = *queue;
      next.allocations = plan.allocations;
      next.unused_gpus = plan.unused_gpus;
    }
    for (const Allocation& each : next.allocations) next.nodes.set(each.node, true);
    planned.emplace(position, std::move(next));
  }
  publish(std::move(planned), now);
}

const WindowReservation* Windows::find_current(const Window& window) const {
  for (const WindowReservation& each : reservations_.windows().all()) {
    if (each.window.name == window.name) return &each;
  }
  return nullptr;
}

void Windows::publish(WindowReservations::ByPosition planned, Time now) {
  const bool has_moved = !std::ranges::equal(
      planned, reservations_.windows().by_position(), [](const auto& one, const auto& other) {
        return one.first == other.first && have_same_place(one.second, other.second);
      });
  reservations_.set_windows(std::move(planned));
  if (!has_moved) return;
  state_.cluster().note_gain();
  queue_.note_cluster_change(now);
  reservations_.mark_heads_stale([](const Reservation&) { return true; });
  for (const Reservation& preemption : reservations_.all(Reservation::Kind::preemption)) {
    queue_.mark_changed(preemption.owner);
  }
}

// A pod may have been placed before the window was added, or while it could still end in time.
void Windows::end_holds_on_closed_nodes(Time now) {
  const WindowReservations& windows = reservations_.windows();
  std::vector<Pod*> late;
  std::map<std::pair<const Gang*, Duration>, WindowSet> by_gang;
  for (const auto& [arrival, pod] : reconciler_.holders()) {
    if (!pod->holds() || pod->gang->gate.is_open()) continue;
    const Time end = pod->ends_by(now);
    const Duration stay = end == kNever ? Duration::max() : end - now;
    const auto closes_its_node = [&, node = pod->allocation->node](const WindowReservation* each) {
      return !each->window.is_booking() && each->keeps_gpus_idle() && each->nodes.contains(node);
    };
    const auto [entry, is_new] = by_gang.try_emplace({pod->gang, stay});
    if (is_new) entry->second = windows.list_binding(*pod->gang, now, stay);
    const WindowSet& binding = entry->second;
    if (std::ranges::any_of(windows.list(binding), closes_its_node)) late.push_back(pod);
  }
  for (Pod* pod : late) {
    if (!pod->holds()) continue;
    reconciler_.requeue(*pod, "its node is closed for maintenance", now);
    reconciler_.reconcile(*pod, now);
  }
}

Time Windows::tick(Time now) {
  if (selected_.empty()) return kNever;
  end_holds_on_closed_nodes(now);
  for (const WindowReservation& each : reservations_.windows().all()) {
    if (each.window.is_booking() || !each.window.is_open_at(now)) continue;
    for (Pod* pod : list_in_the_way(each, now)) evict(*pod, each.window, now);
  }
  do {
    plan(now);
  } while (evict_for_bookings(now));

  Time next = next_change_;
  for (const auto& [position, each] : reservations_.windows().by_position()) {
    if (!each.keeps_gpus_idle()) continue;
    const BookingPlan& plan = plans_[position];
    const std::vector<Pod*> in_the_way =
        each.window.is_booking() ? plan.blockers : list_in_the_way(each, now);
    next = std::min(next, events_.report(each.window, in_the_way, plan.missing_gpus, now));
    if (each.window.is_open_at(now) && !(in_the_way.empty() && plan.to_evict.empty())) {
      next = std::min(next, now + kWindowReview);
    }
  }
  return next;
}

// Returns whether the bookings must be planned again. It stops after a gang, whose eviction frees
// other nodes too.
bool Windows::evict_for_bookings(Time now) {
  bool has_evicted = false;
  for (const auto& [position, plan] : plans_) {
    const Window& window = state_.settings().windows[position];
    if (!window.is_open_at(now)) continue;
    for (Pod* pod : plan.to_evict) {
      // A scavenger stays until the queue's work preempts it, since its replacement would come
      // back.
      const bool is_tolerated =
          pod->spec.terms.scavenger && state_.pdbs().covering(pod->spec).empty();
      const std::size_t evicted = is_tolerated ? 0 : evict(*pod, window, now);
      if (evicted > 1) return true;
      has_evicted = has_evicted || evicted > 0;
    }
  }
  return has_evicted;
}

// Other schedulers' pods count only if they have GPUs, which leaves out those of DaemonSets.
std::vector<Pod*> Windows::list_in_the_way(const WindowReservation& maintenance, Time now) const {
  std::vector<Pod*> pods;
  maintenance.nodes.for_each([&](NodeId node) {
    for (Pod* pod : state_.accounting().pods_on_node(node)) {
      if (pod->phase != Phase::bound || (!pod->spec.ours && !pod->entry.has_gpus)) continue;
      const bool will_be_evicted = pod->spec.terms.scavenger && state_.settings().evictions;
      const bool goes_in_time =
          now < maintenance.from && (will_be_evicted || pod->ends_by(now) <= maintenance.from);
      if (!goes_in_time && !(will_be_evicted && pod->is_leaving(now))) pods.push_back(pod);
    }
  });
  return pods;
}

std::size_t Windows::evict(Pod& pod, const Window& window, Time now) {
  const auto may_go = [&](const Pod* each) {
    const Terms& terms = each->spec.terms;
    return each->spec.ours && now >= each->refused_until &&
           (window.is_booking() ? terms.preemptible : terms.scavenger);
  };
  if (!state_.settings().evictions || !pod.runs() || !may_go(&pod)) return 0;
  Gang* gang = pod.gang;
  if (gang != nullptr && gang->gate.is_open()) return 0;
  const std::vector<Pod*> pods = list_evicted_with(pod);
  if (!std::ranges::all_of(pods, may_go) || !do_budgets_allow(pods, state_.pdbs(), now)) return 0;

  // Once a gang's eviction has begun, it goes on to the end.
  const bool is_whole_gang = pods.size() > 1;
  if (is_whole_gang) reservations_.release(*gang, Reservation::Kind::member);
  const EvictionCause cause = describe_window_cause(window, is_whole_gang);
  for (Pod* each : pods) evictor_.evict(*each, cause, Evictor::Persistence::none, now);
  const auto persistence =
      is_whole_gang ? Evictor::Persistence::insists : Evictor::Persistence::until_refused;
  for (Pod* each : pods) evictor_.send(*each, persistence, now);
  return pods.size();
}

}  // namespace weft
