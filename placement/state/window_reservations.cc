#include "placement/state/window_reservations.h"

#include <algorithm>

namespace weft {
namespace {

// One booking's allocation on one node.
struct BookedPart {
  const WindowReservation* booking;
  const Allocation* allocation;
};

// What the bookings that are open together at some time lack on one node.
class BookingCover {
 public:
  BookingCover(const Accounting& accounting, NodeId node, bool leavers_stay, Time now)
      : tree_(accounting.tree()), now_(now) {
    for (const Pod* pod : accounting.pods_on_node(node)) {
      const bool has_gpus = pod->allocation->resources.gpus > 0;
      if (has_gpus && (leavers_stay || !pod->is_leaving(now))) pods_.push_back(pod);
    }
  }

  Resources find_lacking(std::span<const BookedPart> parts, Time at,
                         std::set<const Pod*>& covering) const {
    std::vector<const Pod*> unused = pods_;
    const auto cover = [&](std::int64_t gpus, const auto& may_cover) {
      std::erase_if(unused, [&](const Pod* pod) {
        if (gpus <= 0 || !may_cover(*pod)) return false;
        gpus -= pod->allocation->resources.gpus;
        covering.insert(pod);
        return true;
      });
      return std::max<std::int64_t>(gpus, 0);
    };
    Resources booked;
    std::int64_t lacking = 0;
    for (const BookedPart& part : parts) {
      if (!part.booking->window.is_open_at(at)) continue;
      booked += part.allocation->resources;
      lacking += cover(part.allocation->resources.gpus, [&](const Pod& pod) {
        const QueueId queue = pod.entry.charge.scope.queue;
        return queue != kNoQueue && tree_.contains(part.booking->queue, queue);
      });
    }
    lacking = cover(
        lacking, [&](const Pod& pod) { return pod.is_leaving(now_) || pod.ends_by(now_) <= at; });
    if (lacking == 0) return {};
    return {lacking, booked.cpu_milli / booked.gpus * lacking,
            booked.memory_bytes / booked.gpus * lacking};
  }

 private:
  const QueueTree& tree_;
  const Time now_;
  std::vector<const Pod*> pods_;
};

// Whether some members run, but fewer than the gang needs.
bool is_running_short(const Gang& gang) {
  int running = 0;
  int succeeded = 0;
  int minimum = 0;
  for (const Pod* pod : gang.members) {
    running += pod->runs() ? 1 : 0;
    succeeded += pod->phase == Phase::succeeded ? 1 : 0;
    minimum = std::max(minimum, pod->membership().minimum);
  }
  return running > 0 && running + succeeded < minimum;
}

}  // namespace

std::vector<const WindowReservation*> WindowReservations::list(const WindowSet& windows) const {
  std::vector<const WindowReservation*> found;
  for (const std::size_t position : windows) {
    if (const auto each = windows_.find(position); each != windows_.end()) {
      found.push_back(&each->second);
    }
  }
  return found;
}

WindowSet WindowReservations::list_binding(QueueId queue, bool gives_way, Time start,
                                           Duration stay) const {
  WindowSet binding;
  for (const auto& [position, each] : windows_) {
    const Window& window = each.window;
    const bool overlaps = start < window.until && stay > window.from - start;
    if (!overlaps || (stay == Duration::max() && is_far_off(window, start))) continue;
    const bool is_exempt = window.is_booking()
                               ? gives_way || state_.accounting().tree().contains(each.queue, queue)
                               : gives_way && start < window.from;
    if (!is_exempt) binding.insert(position);
  }
  return binding;
}

WindowSet WindowReservations::list_binding(const Gang& gang, Time start, Duration stay) const {
  if (windows_.empty()) return {};
  const auto has_pdb = [this](const Pod* pod) {
    return !state_.pdbs().covering(pod->spec).empty();
  };
  const bool gives_way = gang.is_scavenger && state_.settings().evictions &&
                         state_.pdbs().are_known && std::ranges::none_of(gang.members, has_pdb);
  WindowSet binding = list_binding(gang.queue, gives_way, start, stay);
  if (binding.empty() || !is_running_short(gang)) return binding;
  // Keeping a replacement out would idle the rest of the gang. That gains nothing if the gang is in
  // the way already, or if the booking can evict it.
  std::erase_if(binding, [&](std::size_t position) {
    const WindowReservation& each = windows_.at(position);
    const auto runs_there = [&](const Pod* pod) {
      return pod->runs() && each.nodes.contains(pod->allocation->node);
    };
    const bool can_evict_it =
        each.window.is_booking() && !gang.non_preemptible && state_.settings().evictions;
    return start < each.from && (can_evict_it || std::ranges::any_of(gang.members, runs_there));
  });
  return binding;
}

// Bookings that do not overlap may have the same GPUs, so a node keeps the most that it needs at
// any one time.
WindowReservations::Booked WindowReservations::find_booked(const WindowSet& windows,
                                                           bool leavers_stay,
                                                           const NodeFilter& nodes,
                                                           Time now) const {
  std::map<NodeId, std::vector<BookedPart>> by_node;
  for (const WindowReservation* each : list(windows)) {
    if (each->kind != Reservation::Kind::booking) continue;
    for (const Allocation& allocation : each->allocations) {
      if (nodes && !nodes->contains(allocation.node)) continue;
      by_node[allocation.node].push_back({each, &allocation});
    }
  }
  Booked booked;
  for (const auto& [node, parts] : by_node) {
    state_.cluster().count_steps(10);
    const BookingCover cover(state_.accounting(), node, leavers_stay, now);
    Resources most;
    for (const BookedPart& part : parts) {
      most.raise_to(cover.find_lacking(parts, std::max(part.booking->from, now), booked.covering));
    }
    if (most.gpus > 0) booked.withheld[node] = {node, std::move(most)};
  }
  return booked;
}

void WindowReservations::withhold(const WindowSet& windows, const Booked& booked,
                                  const NodeFilter& nodes, WithheldByNode& withheld) const {
  const auto add = [&](const Allocation& allocation) {
    if (nodes && !nodes->contains(allocation.node)) return;
    if (!state_.cluster()[allocation.node].exists) return;
    Allocation& sum = withheld[allocation.node];
    sum.node = allocation.node;
    sum.resources += allocation.resources;
  };
  std::ranges::for_each(booked.withheld | std::views::values, add);
  for (const WindowReservation* each : list(windows)) {
    if (each->kind == Reservation::Kind::maintenance) std::ranges::for_each(each->allocations, add);
  }
}

bool WindowReservations::is_on_unused_booking(const Reservation& head, QueueId queue,
                                              Time now) const {
  const QueueTree& tree = state_.accounting().tree();
  return std::ranges::any_of(all(), [&](const WindowReservation& each) {
    const auto is_booked = [&](const Allocation& one) { return each.nodes.contains(one.node); };
    return each.unused_gpus > 0 && each.window.is_open_at(now) &&
           tree.contains(each.queue, queue) && !tree.contains(each.queue, head.owner->queue) &&
           std::ranges::any_of(head.allocations, is_booked);
  });
}

}  // namespace weft
