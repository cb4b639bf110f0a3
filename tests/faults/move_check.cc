#include "tests/faults/move_check.h"

#include "tests/support/audited.h"

namespace weft {
namespace {

constexpr Duration kTimeToReplace = 2min;
// The clocks of two leaders can differ by this much.
constexpr Duration kMostClockDifference = 20min;

}  // namespace

void MoveCheck::examine(const RoundView& round) {
  std::erase_if(chosen_, [&](const auto& each) {
    return each.second.evictions == 0 &&
           std::ranges::count(round.moves, each.first, &MoveView::uid) == 0;
  });
  for (const MoveView& move : round.moves) {
    const auto known = chosen_.find(move.uid);
    const bool is_new =
        known == chosen_.end() || (move.new_place && move.new_place->node != known->second.node);
    // weft may not have seen yet that the pod is leaving already.
    const auto pod = world_.pods().find(move.uid);
    if (is_new && pod != world_.pods().end() && !pod->second.terminating) examine_choice(move);
  }
}

void MoveCheck::examine_choice(const MoveView& move) {
  const auto is_on_it = [&](const auto& each) {
    const PodSpec& pod = each.second;
    return pod.node == move.new_place->node && !pod.finished && pod.request.resources.gpus > 0 &&
           !(pod.gpus & move.new_place->gpus).empty();
  };
  const bool is_up_to_date = world_.behind_since() == kNever;
  if (!move.new_place || (is_up_to_date && std::ranges::any_of(world_.pods(), is_on_it))) {
    report_(move.uid + " is to be moved without a place that is free");
    return;
  }
  chosen_[move.uid] = {move.new_place->node, world_.now(), world_.shown_until()};

  const auto last = last_.find(job_of(move.uid));
  if (last == last_.end() || last->second.replacement != move.uid) return;
  const Duration interval = last->second.has_new_leader ? 1h - kMostClockDifference : 1h;
  if (world_.now() >= last->second.chosen_at + interval) return;
  if (last->second.is_unsaved) {
    audit_.auditor().count_excuse(audit::Excuse::unsaved_move);
  } else {
    report_(move.uid + " is moved again within an hour");
  }
}

void MoveCheck::see_eviction(const std::string& uid) {
  if (const auto move = chosen_.find(uid); move != chosen_.end()) ++move->second.evictions;
}

void MoveCheck::see_refused_eviction(const std::string& uid) {
  if (const auto move = chosen_.find(uid); move != chosen_.end()) --move->second.evictions;
}

void MoveCheck::see(const std::string& uid, const PodSpec* pod) {
  const std::string job = job_of(uid);
  if (const auto last = last_.find(job); seen_.insert(uid).second && last != last_.end()) {
    if (last->second.replacement.empty()) last->second.replacement = uid;
  }
  const auto chosen = chosen_.find(uid);
  if (chosen == chosen_.end() || (pod != nullptr && !pod->terminating)) return;
  const Move move = chosen_.extract(chosen).mapped();
  if (move.evictions == 0 || !workload_.jobs().contains(job)) return;
  ++examined_["pods moved"];
  last_[job] = move;
  // The auditor follows the pod as it does a gang that is restarted in a new place.
  const Time reserved_until = move.chosen_at + Workload::kGrace + kTimeToReplace;
  audit_.auditor().see_gang_restart({job,
                                     {uid},
                                     {move.node},
                                     move.known_until.time_since_epoch(),
                                     reserved_until.time_since_epoch()});
}

// The place goes with a replacement that is deleted before it is bound.
void MoveCheck::see_deletion(const std::string& uid) {
  const auto last = last_.find(job_of(uid));
  if (last != last_.end() && last->second.replacement == uid) {
    audit_.auditor().see_failed_binding(uid);
  }
}

void MoveCheck::see_crash() {
  for (auto* moves : {&chosen_, &last_}) {
    for (auto& [key, move] : *moves) {
      move.has_new_leader = true;
      move.is_unsaved |= world_.saved_until() <= move.chosen_at;
    }
  }
}

}  // namespace weft
