// The part of the auditor that follows a gang's restart: all its members go, and a gang that was
// moved starts again.
#include <algorithm>

#include "tests/audit/auditor.h"

namespace audit {
namespace {

// How long before its reservation ends a gang must be ready, to be sure of being placed on it.
constexpr Seconds kTimeToPlace{2};

}  // namespace

void Auditor::see_gang_restart(const GangRestart& restart) {
  restarted_.insert(restart.members.begin(), restart.members.end());
  if (const auto earlier = moves_.extract(restart.job)) {
    excuse_or_find(find_excuse(earlier.mapped()),
                   restart.job + " is restarted again, and has not started since the last time");
  }
  const bool is_outdated = jobs_[restart.job].changed_at >= restart.known_until;
  if (!restart.new_place.empty() && !is_outdated) moves_[restart.job] = {restart, now_};
}

void Auditor::see_owner_change(const std::string& job) {
  jobs_[job].changed_at = now_;
  moves_.erase(job);
}

void Auditor::see_failed_binding(const std::string& uid) {
  const auto move = pods_.contains(uid) ? moves_.find(pods_.at(uid).job) : moves_.end();
  if (move == moves_.end() || now_ > move->second.restart.reserved_until) return;
  move->second.has_failed_binding = true;
}

void Auditor::follow_move(const std::string& job, const Members& running) {
  const auto move = moves_.find(job);
  if (move == moves_.end()) return;
  const auto is_old = [&](const Pod* pod) { return restarted_.contains(pod->uid); };
  if (!meets_minimums(running) || std::ranges::any_of(running, is_old)) return;
  moves_.erase(move);
  ++moves_completed_;
}

void Auditor::examine_restarts() {
  for (const auto& [job, move] : moves_) {
    excuse_or_find(find_excuse(move), job + " was restarted, and it did not start");
  }
  for (const auto& [name, job] : jobs_) {
    const Members running = list_running(job);
    const auto left = std::ranges::find_if(running, [this](const Pod* pod) {
      return !pod->finished && restarted_.contains(pod->uid);
    });
    if (left == running.end()) continue;
    excuse_or_find(
        excuses_.find({Excuse::interrupted_restart}, {name, {(*left)->node}, Seconds(), now_}),
        (*left)->uid + " is left behind by the restart of its gang");
  }
}

// Only what happened while the new place was reserved can excuse a move.
std::optional<Excuse> Auditor::find_excuse(const Move& move) const {
  const GangRestart& restart = move.restart;
  const auto is_meanwhile = [&](Seconds moment) {
    return moment >= restart.known_until && moment <= restart.reserved_until + Excuses::kLifetime;
  };
  const auto is_in_its_place = [&](const std::string& node) {
    return restart.new_place.contains(node);
  };
  if (std::ranges::any_of(setbacks_, [&](const Setback& each) {
        return is_meanwhile(each.at) && is_in_its_place(each.node);
      })) {
    return Excuse::lost_place;
  }
  if (std::ranges::any_of(crashes_,
                          [&](Seconds at) { return at >= move.at && is_meanwhile(at); })) {
    return Excuse::interrupted_restart;
  }
  if (move.has_failed_binding || was_slow_to_return(move)) return Excuse::slow_replacement;
  const std::string top = path_of(queues_, recall(*restart.members.begin())->queue).back();
  const auto outranks_it = [&](const Preemption& each) {
    return each.job != restart.job && each.requested_at >= move.at &&
           is_meanwhile(each.requested_at) &&
           (std::ranges::any_of(each.nodes, is_in_its_place) ||
            contains(queues_, top, recall(each.lead)->queue));
  };
  if (std::ranges::any_of(preemptions_, outranks_it)) return Excuse::outranked_restart;
  return std::nullopt;
}

// Whether weft could not yet see all old members gone and all new ones created, when the
// reservation was about to end.
bool Auditor::was_slow_to_return(const Move& move) const {
  const Seconds due = move.restart.reserved_until - kTimeToPlace;
  const auto is_late = [&](std::optional<Seconds> at) {
    return !at || excuses_.end_of_outage(*at) > due;
  };
  const auto is_slow_to_go = [&](const std::string& uid) {
    return is_late(times_.at(uid).gone_at);
  };
  const auto is_slow_to_come = [&](const std::string& uid) {
    return is_late(times_.at(uid).seen_at);
  };
  return std::ranges::any_of(move.restart.members, is_slow_to_go) ||
         std::ranges::any_of(jobs_.at(move.restart.job).pods, is_slow_to_come);
}

}  // namespace audit
