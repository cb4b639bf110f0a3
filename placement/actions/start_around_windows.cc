#include "placement/actions/start_around_windows.h"

#include <algorithm>

namespace weft {
namespace {

// The work limit: how many windows a gang may wait out.
constexpr int kMaxWindowsAwaited = 8;

WindowSet list_windows_met(const Reservation& head, Duration stay,
                           const WindowReservations& windows, Time now) {
  const Time start = head.from == kNever ? head.not_before : head.from;
  return windows.list_binding(*head.owner, std::max(start, now), stay);
}

std::optional<Reservation> search_outside(const StartSearch& search, StartQuestion& question,
                                          const HeadSet& heads, const WindowSet& closed, Time now) {
  Reservations& reservations = search.reservations;
  const WindowReservations& windows = reservations.windows();
  question.kept_for_bookings =
      windows.find_booked(closed, /*leavers_stay=*/false, {}, now).covering;
  const auto open = [&](const NodeFilter& nodes) {
    return reservations.future_view_for(question.gang, heads, closed, now, nodes);
  };
  FutureView view{open, reservations.list_unused_preemptions(question.gang)};
  std::ranges::copy(windows.list(closed), std::back_inserter(view.withheld));
  return find_earliest_start(search.state, search.admission, search.index, question, view, now);
}

void postpone(Reservation& head, Time start, const Settings& settings, Time now) {
  head.awaits_a_window = start > now;
  head.from = std::max(head.from, start);
  head.not_before = std::max(head.not_before, start);
  if (head.not_before > now + settings.reservation_horizon) {
    head.status = Reservation::Status::far_off;
  }
}

}  // namespace

std::optional<Reservation> StartSearch::find(StartQuestion question, const HeadSet& heads,
                                             Duration stay, Time now) const {
  const WindowReservations& windows = reservations.windows();
  const auto wait_of = [](const Reservation& head) {
    return std::pair(head.status == Reservation::Status::far_off, head.from);
  };
  std::optional<Reservation> best;
  Time start = now;
  for (int awaited = 0; awaited <= kMaxWindowsAwaited; ++awaited) {
    WindowSet closed = windows.list_binding(question.gang, start, stay);
    std::optional<Reservation> found;
    while ((found = search_outside(*this, question, heads, closed, now))) {
      postpone(*found, start, state.settings(), now);
      found->planned_outside = closed;
      if (!runs_into_a_window(*found, stay, windows, now)) break;
      closed.merge(list_windows_met(*found, stay, windows, now));
    }
    if (found && (!best || wait_of(*found) < wait_of(*best))) best = std::move(found);

    start = kNever;
    for (const WindowReservation* each : windows.list(closed)) start = std::min(start, each->until);
    if (start == kNever || (best && best->from <= start)) break;
  }
  return best;
}

bool runs_into_a_window(const Reservation& head, Duration stay, const WindowReservations& windows,
                        Time now) {
  return !std::ranges::includes(head.planned_outside, list_windows_met(head, stay, windows, now));
}

}  // namespace weft
