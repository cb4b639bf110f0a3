// Decides when a baseline starts each job. Under fcfs, no job may start before the oldest waiting
// job. Under the other baselines, any job that fits starts, oldest first, and nothing is reserved.
// No baseline evicts pods.
#include <algorithm>
#include <deque>

#include "sim/baseline_placer.h"

namespace weft::sim {
namespace {

Outcome fill(const Scenario& scenario, Policy policy, const Progress& progress) {
  BaselinePlacer placer(scenario, policy);
  Outcome outcome;
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    if (const auto allocations = placer.place(scenario.jobs[job])) {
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
    while (arrived_ < arrivals_.size() || !ends_.empty()) {
      const Duration now =
          std::min(next_arrival(), ends_.empty() ? kForEver : ends_.begin()->first);
      while (!ends_.empty() && ends_.begin()->first <= now) {
        placer_.release(ends_.extract(ends_.begin()).mapped());
      }
      for (; next_arrival() <= now; progress(++arrived_)) enqueue(arrived_);
      start_what_fits(now);
    }
    for (const auto& [shape, queue] : queues_) {
      for (const std::size_t arrival : queue) {
        outcome_.unplaced[arrivals_[arrival]] = "NoRoom: It was still waiting at the end.";
      }
    }
    return std::move(outcome_);
  }

 private:
  using GangsInOrder = std::deque<std::size_t>;  // Indices into arrivals_.

  Duration next_arrival() const {
    return arrived_ < arrivals_.size() ? scenario_.jobs[arrivals_[arrived_]].submitted : kForEver;
  }

  // Jobs with identical requests share a queue, since none of them fits if the first does not.
  void enqueue(std::size_t arrival) {
    const Job& job = scenario_.jobs[arrivals_[arrival]];
    if (!idle_.could_place(job)) {
      outcome_.unplaced[arrivals_[arrival]] = "NeverFits: It does not fit even with no other job.";
      return;
    }
    std::vector<Request> shape;
    for (const Member& member : job.members) {
      if (!is_strict_) shape.push_back(member.spec.request);
    }
    queues_[shape].push_back(arrival);
  }

  void start_what_fits(Duration now) {
    std::map<std::size_t, GangsInOrder*> heads;
    for (auto& [shape, queue] : queues_) heads[queue.front()] = &queue;
    while (!heads.empty()) {
      GangsInOrder& queue = *heads.extract(heads.begin()).mapped();
      const std::size_t job = arrivals_[queue.front()];
      const auto allocations = placer_.place(scenario_.jobs[job]);
      if (!allocations) continue;
      std::size_t run = outcome_.runs.size();
      outcome_.add(scenario_, placer_.cluster(), job, *allocations, now);
      for (const Allocation& allocation : *allocations) {
        if (const Duration end = outcome_.runs[run++].end; end != kForEver) {
          ends_.emplace(end, allocation);
        }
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
  Outcome outcome_;
};

}  // namespace

Outcome run_baseline(const Scenario& scenario, Policy policy, const Progress& progress) {
  return scenario.mode == Mode::fill ? fill(scenario, policy, progress)
                                     : BaselineReplay(scenario, policy).run(progress);
}

}  // namespace weft::sim
