#include "sim/breakdown.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/errors.h"

namespace weft::sim {
namespace {

using Breakdowns = std::map<std::string, Breakdown>;  // By name.

// A job that no queue takes is listed under the name that it gave, if any.
std::string name_queue(const Job& job, const QueueTree& tree) {
  const auto names_one = [](const Member& each) {
    return !each.spec.membership.queue.name.empty();
  };
  const auto speaker = std::ranges::find_if(job.members, names_one);
  const PodSpec& pod = (speaker == job.members.end() ? job.members.front() : *speaker).spec;
  try {
    return tree[tree.resolve(pod.ref.ns, pod.membership.queue)].spec.name;
  } catch (const BadInput&) {
    return speaker == job.members.end() ? "(none)" : pod.membership.queue.name;
  }
}

std::string name_model(const Node& node) {
  return node.product.empty() ? "(unknown)" : node.product;
}

void add_run(const Scenario& scenario, const Run& run, Period period, bool is_jobs_first,
             Breakdown& figures) {
  using Hours = std::chrono::duration<double, std::ratio<3600>>;
  const double gpus = to_gpus(run.gpu_parts);
  if (period.until == period.from && run.end > run.start) figures.gpus_allocated += gpus;
  if (scenario.mode == Mode::fill) return;
  const double gpu_hours = gpus * Hours(std::min(run.end, period.until) - run.start).count();
  (run.evicted ? figures.gpu_hours_lost : figures.gpu_hours_useful) += gpu_hours;
  if (period.until > period.from) {
    figures.gpus_allocated += gpu_hours / Hours(period.until - period.from).count();
  }
  figures.evictions += run.evicted ? 1 : 0;
  if (is_jobs_first) figures.waits.push_back(run.start - scenario.jobs[run.job].submitted);
}

std::vector<Breakdown> list_by_name(Breakdowns by_name) {
  std::vector<Breakdown> all;
  for (auto& [name, figures] : by_name) {
    figures.name = name;
    std::ranges::sort(figures.waits);
    all.push_back(std::move(figures));
  }
  return all;
}

}  // namespace

Duration mean_of(const std::vector<Duration>& waits) {
  double sum = 0;
  for (const Duration wait : waits) sum += static_cast<double>(wait.count());
  return Duration(waits.empty() ? 0 : std::llround(sum / static_cast<double>(waits.size())));
}

Duration percentile_of(const std::vector<Duration>& waits, double percentile) {
  if (waits.empty()) return {};
  const double rank = std::ceil(percentile * static_cast<double>(waits.size()) / 100);
  return waits[std::clamp<std::size_t>(static_cast<std::size_t>(rank), 1, waits.size()) - 1];
}

std::vector<Breakdown> break_down_by_queue(const Scenario& scenario, const Outcome& outcome,
                                           Period period) {
  Breakdowns queues;
  std::vector<Breakdown*> by_job;
  for (const Job& job : scenario.jobs) {
    ++by_job.emplace_back(&queues[name_queue(job, *scenario.settings.queues)])->jobs;
  }
  for (const auto& [job, why] : outcome.unplaced) ++by_job[job]->unplaced;
  std::set<std::size_t> started;
  for (const Run& run : outcome.runs) {
    add_run(scenario, run, period, started.insert(run.job).second, *by_job[run.job]);
  }
  return list_by_name(std::move(queues));
}

std::vector<Breakdown> break_down_by_model(const Scenario& scenario, const Cluster& cluster,
                                           const Outcome& outcome, Period period) {
  Breakdowns models;
  for (const Node& node : cluster.nodes()) {
    if (!node.in_pool || node.usable_cards() == 0) continue;
    Breakdown& figures = models[name_model(node)];
    figures.gpus += node.usable_cards();
    figures.gpus_allocated += to_gpus(node.parts_of(node.usage.resources()));
  }
  std::set<std::size_t> started;
  std::set<std::pair<std::size_t, const Breakdown*>> counted;
  for (const Run& run : outcome.runs) {
    if (run.gpu_parts == 0) continue;
    Breakdown& figures = models[name_model(cluster[run.node])];
    figures.jobs += counted.emplace(run.job, &figures).second ? 1 : 0;
    add_run(scenario, run, period, started.insert(run.job).second, figures);
  }
  return list_by_name(std::move(models));
}

}  // namespace weft::sim
