// Runs fill mode under weft's policy. No job waits or finishes, so this needs only the service's
// planner and quota admission, and it skips the search for a reservation when a job is dropped.
#include <algorithm>

#include "base/errors.h"
#include "placement/search/admission.h"
#include "placement/state/gang_status.h"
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
    pods[i].phase = Phase::waiting;
    Membership& membership = pods[i].spec.membership;
    membership.stage = 0;
    membership.minimum = minimum;
    membership.later = {};
    membership.roles = {};
  }
  return pods;
}

class Fill {
 public:
  explicit Fill(const Scenario& scenario) : scenario_(scenario) {
    cluster_ = make_cluster(scenario);
    accounting_.pass_time(scenario.epoch);
    accounting_.reopen();
    accounting_.measure_capacity();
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
    const GangStatus status(gang, no_reservations_);
    if (auto obstacle = status.find_obstacle(planner_)) return obstacle;

    std::vector<int> later_stages;
    GangAsk ask = status.ask_for(status.available(), &later_stages);
    const std::string& service = pods.front().membership().service;
    if (!service.empty()) {
      ask.replicas = &replicas_.try_emplace(service, Replicas{service}).first->second;
    }
    const auto allocations = admission_.place(ask, gang.scope());
    if (!allocations) {
      if (admission_.is_within_limits(demand_of(ask), gang.scope())) return Refusal{};
      return Refusal{Reason::over_quota, "It would have taken its queue past a limit."};
    }
    accounting_.accounts().add({gang.scope(), amounts_of(cluster_, *allocations)});

    // The allocations are in rank order, but the outcome lists them in the job's member order.
    std::map<const Request*, const Allocation*> granted;
    for (std::size_t i = 0; i < allocations->size(); ++i) {
      granted[ask.members[i].request] = &(*allocations)[i];
    }
    std::vector<Allocation> in_member_order;
    for (const Pod& pod : pods) {
      in_member_order.push_back(*granted.at(&pod.spec.request));
      if (service.empty()) continue;
      ++replicas_[service].by_node[in_member_order.back().node];
      ++replicas_[service].count;
    }
    outcome_.add(scenario_, cluster_, job, in_member_order, scenario_.jobs[job].submitted);
    return std::nullopt;
  }

  // Returns an error message if a member is invalid or may not use any queue.
  std::optional<std::string> assign_queue(Gang& gang) const {
    const Pod* speaker = gang.members.front();
    for (const Pod* pod : gang.members) {
      if (!pod->spec.invalid.empty()) return pod->spec.invalid;
      if (speaker->membership().queue.name.empty()) speaker = pod;
      gang.non_preemptible = gang.non_preemptible || !pod->spec.terms.preemptible;
    }
    try {
      gang.queue = accounting_.tree().resolve(speaker->spec.ref.ns, speaker->membership().queue);
    } catch (const BadInput& error) {
      return fmt::format("weft.scheduler/queue: {}.", error.what());
    }
    return std::nullopt;
  }

  const Scenario& scenario_;
  State state_;
  Cluster& cluster_ = state_.cluster();
  Planner planner_{cluster_};
  Accounting& accounting_ = state_.accounting();
  const Reservations no_reservations_{state_};
  Admission admission_{cluster_, planner_, accounting_.accounts()};
  std::map<std::string, Replicas> replicas_;  // By service.
  Outcome outcome_;
};

}  // namespace

Outcome fill_by_weft(const Scenario& scenario, const Progress& progress) {
  return Fill(scenario).run(progress);
}

}  // namespace weft::sim
