// Decides when a baseline starts each job. Under fcfs, no job may start before the oldest waiting
// job. Under the other baselines, any job that fits starts, oldest first, and nothing is reserved.
// No baseline evicts pods.
#include <algorithm>
#include <deque>
#include <set>

#include "sim/baseline_placer.h"

namespace weft::sim {
namespace {

// No policy runs a job with an invalid pod, so that all of them are compared on the same jobs.
std::optional<std::string> find_invalid(const Job& job) {
  for (const Member& member : job.members) {
    if (!member.spec.invalid.empty()) return "Invalid: " + member.spec.invalid;
  }
  return std::nullopt;
}

Outcome fill(const Scenario& scenario, Policy policy, const Progress& progress) {
  BaselinePlacer placer(scenario, policy);
  Outcome outcome;
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    if (const auto why = find_invalid(scenario.jobs[job])) {
      outcome.unplaced[job] = *why;
    } else if (const auto allocations = placer.place(scenario.jobs[job])) {
      outcome.add(scenario, placer.cluster(), job, *allocations, scenario.jobs[job].submitted);
    } else {
      outcome.unplaced[job] = kDropped;
    }
    progress(job + 1);
  }
  return outcome;
}

class BaselineReplay {
 public:
  BaselineReplay(const Scenario& scenario, Policy policy)
      : scenario_(scenario),
        is_strict_(policy == Policy::fcfs),
        arrivals_(order_of_arrival(scenario)),
        placer_(scenario, policy),
        idle_(scenario, policy) {}

  Outcome run(const Progress& progress) && {
    for (Duration now = next_event(); now != kForEver; now = next_event()) {
      deletions_.erase(now);
      while (!ends_.empty() && ends_.begin()->first <= now) {
        placer_.release(ends_.extract(ends_.begin()).mapped());
      }
      for (; next_arrival() <= now; progress(++arrived_)) enqueue(arrived_);
      start_what_fits(now);
    }
    for (const auto& [shape, queue] : queues_) {
      for (const std::size_t arrival : queue) {
        outcome_.unplaced[arrivals_[arrival]] =
            deletion_of(arrivals_[arrival]) == kForEver ? kStillWaiting : kWithdrawn;
      }
    }
    return std::move(outcome_);
  }

 private:
  using GangsInOrder = std::deque<std::size_t>;  // Indices into arrivals_.

  Duration next_arrival() const {
    return arrived_ < arrivals_.size() ? scenario_.jobs[arrivals_[arrived_]].submitted : kForEver;
  }

  Duration next_event() const {
    return std::min({next_arrival(), ends_.empty() ? kForEver : ends_.begin()->first,
                     deletions_.empty() ? kForEver : *deletions_.begin()});
  }

  Duration deletion_of(std::size_t job) const {
    return std::ranges::min_element(scenario_.jobs[job].members, {}, &Member::deleted_at)
        ->deleted_at;
  }

  // Jobs with identical requests share a queue, since none of them fits if the first does not.
  void enqueue(std::size_t arrival) {
    const Job& job = scenario_.jobs[arrivals_[arrival]];
    if (const auto why = find_invalid(job)) {
      outcome_.unplaced[arrivals_[arrival]] = *why;
      return;
    }
    if (!idle_.could_place(job)) {
      outcome_.unplaced[arrivals_[arrival]] = "NeverFits: It does not fit even with no other job.";
      return;
    }
    std::vector<Request> shape;
    for (const Member& member : job.members) {
      if (!is_strict_) shape.push_back(member.spec.request);
    }
    queues_[shape].push_back(arrival);
    deletions_.insert(deletion_of(arrivals_[arrival]));
  }

  bool start(std::size_t job, Duration now) {
    const auto allocations = placer_.place(scenario_.jobs[job]);
    if (!allocations) return false;
    std::size_t run = outcome_.runs.size();
    outcome_.add(scenario_, placer_.cluster(), job, *allocations, now);
    for (const Allocation& allocation : *allocations) {
      if (const Duration end = outcome_.runs[run++].end; end != kForEver) {
        ends_.emplace(end, allocation);
      }
    }
    return true;
  }

  void start_what_fits(Duration now) {
    std::map<std::size_t, GangsInOrder*> heads;
    for (auto& [shape, queue] : queues_) heads[queue.front()] = &queue;
    while (!heads.empty()) {
      GangsInOrder& queue = *heads.extract(heads.begin()).mapped();
      const std::size_t job = arrivals_[queue.front()];
      if (deletion_of(job) <= now) {
        outcome_.unplaced[job] = kWithdrawn;
      } else if (!start(job, now)) {
        continue;
      }
      queue.pop_front();
      if (!queue.empty()) heads[queue.front()] = &queue;
    }
    std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  }

  const Scenario& scenario_;
  const bool is_strict_;
  const std::vector<std::size_t> arrivals_;
  std::size_t arrived_ = 0;
  BaselinePlacer placer_;
  BaselinePlacer idle_;  // An empty cluster, used to detect jobs that could never start.
  std::map<std::vector<Request>, GangsInOrder> queues_;
  std::multimap<Duration, Allocation> ends_;
  std::set<Duration> deletions_;  // When jobs that may still wait are deleted.
  Outcome outcome_;
};

}  // namespace

Outcome run_baseline(const Scenario& scenario, Policy policy, const Progress& progress) {
  return scenario.mode == Mode::fill ? fill(scenario, policy, progress)
                                     : BaselineReplay(scenario, policy).run(progress);
}

}  // namespace weft::sim
