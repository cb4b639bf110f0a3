#include "placement/state/moves.h"

#include <algorithm>

namespace weft {
namespace {

// A controller gets this long to create the replacement, after the pod's grace period.
constexpr Duration kLeastTimeToReplace = 2min;

// The key of the gang that holds the place. No pod's gang has such a key.
std::string key_of_move(const std::string& uid) { return "move:" + uid; }

}  // namespace

Gang* Moves::begin(const Pod& pod, Allocation place, Time now) {
  const std::string& controller = pod.membership().owner->ref.uid;
  Gang* holder = release(pod.uid());
  if (holder == nullptr) {
    const QueueSpec& queue = state_.accounting().tree()[pod.entry.charge.scope.queue].spec;
    holder = &state_.add_empty_gang(key_of_move(pod.uid()), queue.name, controller);
  }
  holder->lowest_priority = pod.priority();
  holder->is_scavenger = pod.spec.terms.scavenger;
  reservations_.mark_heads_stale([&](const Reservation& head) { return head.is_on(place.node); });
  place.is_reserved = true;
  const Duration hold = std::max(state_.settings().restart_hold, kLeastTimeToReplace);
  reservations_.add({.kind = Reservation::Kind::member,
                     .owner = holder,
                     .allocations = {std::move(place)},
                     .until = now + pod.spec.grace + hold,
                     .rank = Rank()});
  log_.pending[pod.uid()] = {controller, now};
  return holder;
}

Gang* Moves::hand_over(Gang& gang) {
  if (log_.pending.empty() || !gang.name.empty() || gang.members.empty()) return nullptr;
  const Pod& pod = *gang.members.front();
  if (pod.phase > Phase::waiting || pod.spec.terminating || log_.replacements.contains(pod.uid())) {
    return nullptr;
  }
  const auto move = std::ranges::find_if(log_.pending, [&](const auto& each) {
    return each.second.controller == pod.membership().owner->ref.uid &&
           is_replaced_by(each.first, pod);
  });
  if (move == log_.pending.end()) return nullptr;

  if (const Reservation* place = find_reservation(move->first)) {
    Reservation its_own = *place;
    its_own.owner = &gang;
    reservations_.add(std::move(its_own));
  }
  Gang* holder = release(move->first);
  log_.replacements[pod.uid()] = move->second.at;
  log_.pending.erase(move);
  state_.cluster().note_gain();  // The controller's other pods may be moved again.
  return holder;
}

// One controller may have pods of several sizes, and pods that were waiting before the move.
bool Moves::is_replaced_by(const std::string& uid, const Pod& pod) const {
  const Pod* moved = state_.find_pod(uid);
  if (moved != nullptr && !moved->spec.terminating && !moved->is_evicted()) return false;
  if (pod.seen_at < log_.pending.at(uid).at) return false;
  const Reservation* place = find_reservation(uid);
  if (place == nullptr) return true;
  const Resources& reserved = place->allocations.front().resources;
  const Resources& wanted = pod.spec.request.resources;
  return reserved.gpus == wanted.gpus && reserved.others == wanted.others;
}

std::vector<Gang*> Moves::review(Time now) {
  std::vector<Gang*> changed;
  std::erase_if(log_.pending, [&](const auto& each) {
    const Pod* pod = state_.find_pod(each.first);
    const bool is_over = (pod != nullptr && pod->runs()) || now >= each.second.at + kLeastInterval;
    if (is_over) changed.push_back(release(each.first));
    return is_over;
  });
  std::erase_if(log_.replacements,
                [&](const auto& each) { return now >= each.second + kLeastInterval; });
  return changed;
}

const Allocation* Moves::find_place(const std::string& uid) const {
  const Reservation* reservation = find_reservation(uid);
  if (reservation == nullptr) return nullptr;
  const Allocation& place = reservation->allocations.front();
  const Node& node = state_.cluster()[place.node];
  return node.takes_pods() && node.healthy.contains(place.gpus) ? &place : nullptr;
}

// If a replacement was bound while weft restarted, it may be any pod of its controller.
Time Moves::protected_until(const Pod& pod) const {
  const auto moved = log_.replacements.find(pod.uid());
  Time until = moved == log_.replacements.end() ? Time() : moved->second + kLeastInterval;
  for (const auto& [uid, move] : log_.pending) {
    if (move.controller != pod.membership().owner->ref.uid) continue;
    until = std::max(until, move.at + kLeastInterval);
  }
  return until;
}

// The clock of the run that saved the log may have been ahead, and this run may have seen the
// replacements before it started.
void Moves::restore(MoveLog log, Time now) {
  log_ = std::move(log);
  Time first_seen = now;
  if (!log_.pending.empty()) {
    for (const auto& [uid, pod] : state_.pods()) first_seen = std::min(first_seen, pod.seen_at);
  }
  for (auto& [uid, move] : log_.pending) move.at = std::min(move.at, first_seen);
}

const Reservation* Moves::find_reservation(const std::string& uid) const {
  const Gang* holder = state_.find_gang(key_of_move(uid));
  return holder == nullptr ? nullptr : reservations_.find(*holder, Reservation::Kind::member);
}

Gang* Moves::release(const std::string& uid) {
  Gang* holder = state_.find_gang(key_of_move(uid));
  if (holder != nullptr) reservations_.release(*holder, Reservation::Kind::member);
  return holder;
}

}  // namespace weft
