#include "tests/audit/restart_audit.h"

#include <algorithm>

#include "tests/audit/usage.h"

namespace audit {
namespace {

// How long before its reservation ends a gang must be ready, to be sure of being placed on it.
constexpr Seconds kTimeToPlace{2};

}  // namespace

void RestartAudit::see_gang_restart(const GangRestart& restart) {
  history_.restarted.insert(restart.members.begin(), restart.members.end());
  if (const auto earlier = history_.moves.extract(restart.job)) {
    history_.excuse_or_find(
        find_excuse(earlier.mapped()),
        restart.job + " is restarted again, and has not started since the last time");
  }
  const bool is_outdated = history_.jobs[restart.job].changed_at >= restart.known_until;
  if (!restart.new_place.empty() && !is_outdated) {
    history_.moves[restart.job] = {restart, history_.now};
  }
}

void RestartAudit::see_owner_change(const std::string& job) {
  history_.jobs[job].changed_at = history_.now;
  history_.moves.erase(job);
}

void RestartAudit::see_failed_binding(const std::string& uid) {
  const auto move = history_.pods.contains(uid) ? history_.moves.find(history_.pods.at(uid).job)
                                                : history_.moves.end();
  if (move == history_.moves.end() || history_.now > move->second.restart.reserved_until) return;
  move->second.has_failed_binding = true;
}

void RestartAudit::see_crash() {
  history_.crashes.push_back(history_.now);
  for (const auto& [uid, pod] : history_.pods) {
    if (!history_.restarted.contains(uid) || pod.terminating) continue;
    history_.excuses.grant(Excuse::interrupted_restart, pod.job, pod.node, history_.now);
  }
}

void RestartAudit::follow_move(const std::string& job, const Members& running) {
  const auto move = history_.moves.find(job);
  if (move == history_.moves.end()) return;
  const auto is_old = [&](const Pod* pod) { return history_.restarted.contains(pod->uid); };
  if (!meets_minimums(running) || std::ranges::any_of(running, is_old)) return;
  history_.moves.erase(move);
  ++history_.moves_completed;
}

void RestartAudit::examine_restarts() {
  for (const auto& [job, move] : history_.moves) {
    history_.excuse_or_find(find_excuse(move), job + " was restarted, and it did not start");
  }
  for (const auto& [name, job] : history_.jobs) {
    const Members running = history_.list_running(job);
    const auto left = std::ranges::find_if(running, [this](const Pod* pod) {
      return !pod->finished && history_.restarted.contains(pod->uid);
    });
    if (left == running.end()) continue;
    history_.excuse_or_find(history_.excuses.find({Excuse::interrupted_restart},
                                                  {name, {(*left)->node}, Seconds(), history_.now}),
                            (*left)->uid + " is left behind by the restart of its gang");
  }
}

// Only what happened while the new place was reserved can excuse a move.
std::optional<Excuse> RestartAudit::find_excuse(const Move& move) const {
  const GangRestart& restart = move.restart;
  const auto is_meanwhile = [&](Seconds moment) {
    return moment >= restart.known_until && moment <= restart.reserved_until + Excuses::kLifetime;
  };
  const auto is_in_its_place = [&](const std::string& node) {
    return restart.new_place.contains(node);
  };
  if (std::ranges::any_of(history_.setbacks, [&](const History::Setback& each) {
        return is_meanwhile(each.at) && is_in_its_place(each.node);
      })) {
    return Excuse::lost_place;
  }
  if (std::ranges::any_of(history_.crashes,
                          [&](Seconds at) { return at >= move.at && is_meanwhile(at); })) {
    return Excuse::interrupted_restart;
  }
  if (move.has_failed_binding || was_slow_to_return(move)) return Excuse::slow_replacement;
  const std::string top =
      path_of(history_.queues, history_.recall(*restart.members.begin())->queue).back();
  const auto outranks_it = [&](const History::Preemption& each) {
    return each.job != restart.job && each.requested_at >= move.at &&
           is_meanwhile(each.requested_at) &&
           (std::ranges::any_of(each.nodes, is_in_its_place) ||
            contains(history_.queues, top, history_.recall(each.lead)->queue));
  };
  if (std::ranges::any_of(history_.preemptions, outranks_it)) return Excuse::outranked_restart;
  return std::nullopt;
}

// Whether weft could not yet see all old members gone and all new ones created, when the
// reservation was about to end.
bool RestartAudit::was_slow_to_return(const Move& move) const {
  const Seconds due = move.restart.reserved_until - kTimeToPlace;
  const auto is_late = [&](std::optional<Seconds> at) {
    return !at || history_.excuses.end_of_outage(*at) > due;
  };
  const auto is_slow_to_go = [&](const std::string& uid) {
    return is_late(history_.times.at(uid).gone_at);
  };
  const auto is_slow_to_come = [&](const std::string& uid) {
    return is_late(history_.times.at(uid).seen_at);
  };
  return std::ranges::any_of(move.restart.members, is_slow_to_go) ||
         std::ranges::any_of(history_.jobs.at(move.restart.job).pods, is_slow_to_come);
}

}  // namespace audit
