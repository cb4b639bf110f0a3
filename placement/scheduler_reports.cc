// Telling the members that wait why.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

// The pods of a gang are created in a burst, during which it is not worth saying that some are
// missing.
constexpr Duration kBurst = 300ms;

}  // namespace

// Those on the nodes that could hold `request`, for other gangs.
std::int64_t Scheduler::gpus_set_aside(const Gang& gang, const Request& request) const {
  std::int64_t gpus = 0;
  const auto count = [&](const Claim& claim) {
    gpus += could_ever_hold(cluster_[claim.node], request) ? claim.resources.gpus : 0;
  };
  for (const auto& [arrival, pod] : holding_) {
    if (pod->gang != &gang) count(*pod->claim);
  }
  for (const auto& [turn, other] : keeping_room_) {
    for (const Vacancy& vacancy : other->vacancies) {
      if (other != &gang) count(vacancy.claim);
    }
  }
  return gpus;
}

Refusal Scheduler::explain(Gang& gang, const RollCall& roll) {
  if (auto objection = objection_to(roll)) return *std::move(objection);
  const auto lacking = static_cast<std::size_t>(
      std::max(roll.needed() - static_cast<int>(roll.holders().size()), 1));
  if (roll.available().size() < lacking) {
    const auto paused = std::ranges::find_if(
        gang.members, [](const Pod* pod) { return pod->waits() && pod->pause; });
    if (paused == gang.members.end()) {
      return {Reason::gang_incomplete,
              fmt::format("Waits until the members of gang {} that come before it are bound.",
                          printable(gang.name))};
    }
    const Refusal& why = (*paused)->pause->why;
    return {why.reason, fmt::format("Gang {} waits for its member {}: {}", printable(gang.name),
                                    (*paused)->spec.ref.name, why.detail)};
  }
  // Joiners come a segment at a time.
  const std::size_t asked =
      std::min(std::max(lacking, static_cast<std::size_t>(roll.layout().segment_size)),
               roll.available().size());
  Trial with_its_own_room(cluster_);
  for (const Vacancy& vacancy : gang.vacancies) with_its_own_room.release(vacancy.claim);
  std::vector<int> later_stages;
  Refusal refusal =
      planner_.explain(roll.ask_for(std::span(roll.available()).first(asked), &later_stages));
  if (refusal.reason != Reason::no_room) return refusal;
  if (const std::int64_t gpus = gpus_set_aside(gang, roll.available().front()->spec.request);
      gpus > 0) {
    refusal.detail += fmt::format(
        " Not counted as free: {} set aside for pods that are starting or being replaced.",
        count_of(gpus, "GPU"));
  }
  return refusal;
}

// Tells the waiting members why, and decides when the gang is next looked at.
void Scheduler::report(Gang& gang, Time now) {
  Time review_at = kNever;
  const RollCall roll(gang);
  const bool still_forming = roll.objection() &&
                             roll.objection()->reason == Reason::gang_incomplete &&
                             now < gang.last_joined + kBurst;
  if (const Time quiet_until =
          std::max(gang.owner_expected_until(), still_forming ? gang.last_joined + kBurst : Time());
      now < quiet_until) {
    gang.reason = Reason::gang_incomplete;
    review_at = quiet_until;
  } else if (std::ranges::any_of(gang.members, &Pod::waits) && !gang.gate.is_open()) {
    std::optional<Refusal> shared;
    for (Pod* pod : gang.members) {
      if (!pod->waits()) continue;
      Refusal refusal{Reason::invalid, pod->spec.invalid};
      if (pod->spec.invalid.empty() && pod->pause) refusal = pod->pause->why;
      if (refusal.detail.empty()) refusal = shared ? *shared : shared.emplace(explain(gang, roll));
      if (pod->reporter.update(refusal, now)) {
        notify(*pod, name_of(refusal.reason), std::move(refusal.detail));
      }
      review_at = std::min(review_at, pod->reporter.review_at());
    }
    gang.reason.reset();
  }
  const bool mends_a_start =
      roll.is_running() || std::ranges::any_of(gang.vacancies, [](const Vacancy& each) {
        return each.rank.has_value();
      });
  file_away(gang, mends_a_start, review_at, now);
}

}  // namespace weft
