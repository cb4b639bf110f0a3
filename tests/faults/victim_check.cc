#include "tests/faults/victim_check.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "tests/audit/victims.h"
#include "tests/faults/reservation_rules.h"

namespace weft {

void VictimCheck::examine(const RoundView& round) {
  if (before_ && round.is_quiet && round.preemptions.size() == 1 &&
      !round.preemptions.front().is_move && world_.behind_since() == kNever) {
    examine(round.preemptions.front(), round);
  }
  before_ = round.is_quiet && round.preemptions.empty() ? std::optional(round) : std::nullopt;
}

void VictimCheck::examine(const PreemptionView& preemption, const RoundView& round) {
  // A gang that has just lost a member keeps that member's GPUs until it is evicted.
  const auto lacks_members = [&](const std::string& victim) {
    const auto its = workload_.jobs().find(job_of(victim));
    return its != workload_.jobs().end() && workload_.count_lacking(its->second) > 0;
  };
  if (std::ranges::any_of(preemption.victims, lacks_members)) return;
  const audit::Snapshot snapshot = take_snapshot(world_, scenario_.queues);
  const Job& job = workload_.jobs().at(preemption.job);
  // The scheduler may not have seen yet that the job is elastic, which leaves it fewer victims.
  const std::optional<audit::Ask> asked = workload_.find_ask(job, preemption.gpus);
  if (!asked) {
    report_(preemption.job + " evicts for members that cannot start by themselves");
    return;
  }
  audit::Ask ask = *asked;
  examined_["preemptions judged exactly for roles"] += job.sets.empty() ? 0 : 1;
  ++examined_["preemptions judged exactly"];
  if (!audit::are_legal_and_enough(snapshot, ask, preemption.victims)) {
    report_(fmt::format("{} may not evict {}, or would still not fit", preemption.job,
                        preemption.victims));
    return;
  }
  ask.is_elastic = job.pods > job.like.minimum;
  // A reservation may have been planned again in this round, before the preemption or after it.
  std::vector<ReservationView> reservations = round.reservations;
  for (const ReservationView& each : before_->reservations) {
    if (std::ranges::count(reservations, each) == 0) reservations.push_back(each);
  }
  examined_["preemptions judged exactly beside a reservation"] += reservations.empty() ? 0 : 1;
  const ReservationRules rules(world_, workload_, snapshot, reservations);
  if (const auto needless = audit::find_needless(rules.open_to(job), ask, preemption.victims)) {
    report_(fmt::format("{} is a needless victim of {}", *needless, preemption.job));
  }
}

}  // namespace weft
