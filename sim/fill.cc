// A fill under weft's policy. Nothing waits or leaves, so it takes only the service's planner and
// its admission within quotas, and a dropped job costs no search for a reservation.
#include <algorithm>

#include "base/errors.h"
#include "placement/admission.h"
#include "placement/books.h"
#include "placement/roll_call.h"
#include "sim/policies.h"

namespace weft::sim {
namespace {

// All of a job's pods as one stage, since they are placed together or not at all.
std::vector<Pod> make_pods(const Job& job) {
  int minimum = 0;
  for (const Member& each : job.members) minimum = std::max(minimum, each.spec.membership.minimum);
  std::vector<Pod> pods(job.members.size());
  for (std::size_t i = 0; i < pods.size(); ++i) {
    pods[i].spec = job.members[i].spec;
    pods[i].arrival = i;
    pods[i].stage = Stage::waiting;
    Membership& membership = pods[i].spec.membership;
    membership.stage = 0;
    membership.minimum = minimum;
    membership.later.clear();
  }
  return pods;
}

class Fill {
 public:
  explicit Fill(const Scenario& scenario) : scenario_(scenario), cluster_(make_cluster(scenario)) {
    books_.pass_time(scenario.epoch);
    books_.reopen();
    books_.measure_capacity();
  }

  Outcome run(const Progress& progress) && {
    for (std::size_t job = 0; job < scenario_.jobs.size(); ++job) {
      if (const std::optional<Refusal> refusal = offer(job)) {
        outcome_.unplaced[job] =
            refusal->detail.empty()
                ? std::string(kDropped)
                : fmt::format("{}: {}", name_of(refusal->reason), refusal->detail);
      }
      progress(job + 1);
    }
    return std::move(outcome_);
  }

 private:
  std::optional<Refusal> offer(std::size_t job) {
    std::vector<Pod> pods = make_pods(scenario_.jobs[job]);
    Gang gang{.name = pods.front().membership().gang};
    for (Pod& pod : pods) {
      planner_.observe(pod.spec.request);
      gang.members.push_back(&pod);
    }
    if (auto complaint = assign_queue(gang)) return Refusal{Reason::invalid, *complaint};
    const RollCall roll(gang);
    if (auto complaint = planner_.check(roll.layout())) return Refusal{Reason::invalid, *complaint};
    if (roll.objection()) return roll.objection();

    std::vector<int> later_stages;
    GangAsk ask = roll.ask_for(roll.available(), &later_stages);
    const std::string& service = pods.front().membership().service;
    if (!service.empty()) ask.rivals = replicas_[service];
    const auto room = admission_.place(ask, gang.payer());
    if (!room) {
      if (admission_.is_within_limits(demand_of(ask), gang.payer())) return Refusal{};
      return Refusal{Reason::over_quota, "It would have taken its queue past a limit."};
    }
    books_.accounts().add({gang.payer(), amounts_of(cluster_, *room)});

    // The room is in order of rank, and the outcome in the job's own.
    std::map<const Request*, const Claim*> granted;
    for (std::size_t i = 0; i < room->size(); ++i) granted[ask.members[i].request] = &(*room)[i];
    std::vector<Claim> claims;
    for (const Pod& pod : pods) {
      claims.push_back(*granted.at(&pod.spec.request));
      if (!service.empty()) replicas_[service].push_back(claims.back().node);
    }
    outcome_.add(scenario_, cluster_, job, claims, scenario_.jobs[job].submitted);
    return std::nullopt;
  }

  // The complaint, if a member is invalid or may use no queue.
  std::optional<std::string> assign_queue(Gang& gang) const {
    const Pod* speaker = gang.members.front();
    for (const Pod* pod : gang.members) {
      if (!pod->spec.invalid.empty()) return pod->spec.invalid;
      if (speaker->membership().queue.name.empty()) speaker = pod;
      gang.is_firm = gang.is_firm || !pod->spec.terms.preemptible;
    }
    try {
      gang.queue = books_.tree().resolve(speaker->spec.ref.ns, speaker->membership().queue);
    } catch (const BadInput& error) {
      return fmt::format("weft.scheduler/queue: {}.", error.what());
    }
    return std::nullopt;
  }

  const Scenario& scenario_;
  Cluster cluster_;
  Planner planner_{cluster_};
  Books books_{cluster_};
  Admission admission_{cluster_, planner_, books_.accounts()};
  std::map<std::string, std::vector<NodeId>> replicas_;  // By service.
  Outcome outcome_;
};

}  // namespace

Outcome fill_by_weft(const Scenario& scenario, const Progress& progress) {
  return Fill(scenario).run(progress);
}

}  // namespace weft::sim
