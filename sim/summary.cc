#include "sim/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/locality.h"

namespace weft::sim {
namespace {

constexpr std::int64_t kSpans = 240;

// Converts GPU parts to a percentage of the cluster's GPUs.
struct Gauge {
  std::int64_t gpus = 0;
  std::int64_t resident_parts = 0;

  double percent(std::int64_t parts) const {
    return gpus == 0 ? 0 : 100 * to_gpus(resident_parts + parts) / static_cast<double>(gpus);
  }
};

Gauge make_gauge(const Cluster& cluster) {
  Gauge gauge;
  for (const Node& node : cluster.nodes()) {
    if (!node.in_pool) continue;
    gauge.gpus += node.usable_cards();
    gauge.resident_parts += node.parts_of(node.usage.resources());
  }
  return gauge;
}

void measure_fill(const Scenario& scenario, const Outcome& outcome, const Gauge& gauge,
                  Summary& summary) {
  std::vector<std::int64_t> given(scenario.jobs.size());
  for (const Run& run : outcome.runs) given[run.job] += run.gpu_parts;
  std::int64_t asked = 0;
  std::int64_t allocated = 0;
  for (std::size_t job = 0; job < given.size(); ++job) {
    // A slice's size in GPU parts is known only once it is placed.
    asked += std::max(scenario.jobs[job].gpu_parts, given[job]);
    allocated += given[job];
    summary.allocation_curve.push_back({gauge.percent(asked), gauge.percent(allocated)});
  }
  summary.allocation = gauge.percent(allocated);
}

// Returns the period from the first submission to the last event.
Period measure_use(const Scenario& scenario, const Outcome& outcome, const Gauge& gauge,
                   Summary& summary) {
  if (scenario.jobs.empty()) return {};
  const auto [oldest, newest] = std::ranges::minmax_element(scenario.jobs, {}, &Job::submitted);
  const Duration first = oldest->submitted;
  std::map<Duration, std::int64_t> changes = {{first, 0}, {newest->submitted, 0}};
  if (outcome.stopped_at) changes.emplace(*outcome.stopped_at, 0);
  for (const Run& run : outcome.runs) {
    changes[run.start] += run.gpu_parts;
    if (run.end != kForEver) changes[run.end] -= run.gpu_parts;
  }
  summary.span = changes.rbegin()->first - first;
  if (summary.span == 0s) {
    summary.allocation = gauge.percent(changes[first]);
    summary.allocation_curve = {{to_seconds(first), summary.allocation}};
    return {first, first};
  }

  auto change = changes.begin();
  std::int64_t parts = 0;
  Duration at = first;
  for (std::int64_t i = 1; i <= kSpans; ++i) {
    const Duration from = at;
    const Duration until = first + summary.span * i / kSpans;
    if (until == from) continue;
    double area = 0;
    while (at < until) {
      if (change->first == at) parts += change++->second;
      const Duration next = std::min(change->first, until);
      area += gauge.percent(parts) * to_seconds(next - at);
      at = next;
    }
    summary.allocation_curve.push_back(
        {to_seconds(from + until) / 2, area / to_seconds(until - from)});
    summary.allocation += area / to_seconds(summary.span);
  }
  return {first, first + summary.span};
}

void measure_losses(const Outcome& outcome, Summary& summary) {
  std::set<std::pair<std::size_t, std::size_t>> ended_by_eviction;  // Jobs and members.
  for (const Run& run : outcome.runs) {
    ended_by_eviction.erase({run.job, run.member});
    if (!run.evicted) continue;
    ended_by_eviction.emplace(run.job, run.member);
    summary.gpu_hours_lost += to_gpus(run.gpu_parts) * to_seconds(run.end - run.start) / 3600;
  }
  std::set<std::size_t> jobs;
  for (const auto& [job, member] : ended_by_eviction) jobs.insert(job);
  summary.cut_off = std::ssize(jobs);
}

EstimateAccuracy measure_estimates(const Scenario& scenario, const Outcome& outcome) {
  EstimateAccuracy accuracy;
  std::map<std::size_t, Duration> unchecked = outcome.estimated_starts;
  for (const Run& run : outcome.runs) {
    const auto estimate = unchecked.extract(run.job);
    if (!estimate) continue;
    const Duration submitted = scenario.jobs[run.job].submitted;
    const auto [shorter, longer] =
        std::minmax({run.start - submitted, estimate.mapped() - submitted});
    ++accuracy.all;
    accuracy.close += longer - shorter <= shorter ? 1 : 0;
  }
  return accuracy;
}

std::string format_time_on_trace(Duration time) {
  if (time == kForEver) return "";
  std::string text = fmt::format("{}.{:03}", time / 1s, (time % 1s).count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::string Tightness::describe() const {
  return level == "nvlink" ? "Multi-GPU pods on NVLink" : "Gangs in the fewest " + level + 's';
}

Summary summarize(const Scenario& scenario, Policy policy, const Outcome& outcome) {
  const Cluster cluster = make_cluster(scenario);
  const Gauge gauge = make_gauge(cluster);
  Summary summary{.policy = policy,
                  .gpus = gauge.gpus,
                  .placed = std::ssize(scenario.jobs) - std::ssize(outcome.unplaced),
                  .evictions = std::ranges::count(outcome.runs, true, &Run::evicted),
                  .locality = measure_locality(scenario, cluster, outcome)};
  for (const auto& [job, why] : outcome.unplaced) {
    summary.unplaced.emplace_back(scenario.jobs[job].name, why);
  }
  const bool is_fill = scenario.mode == Mode::fill;
  const Period period = is_fill ? Period() : measure_use(scenario, outcome, gauge, summary);
  summary.queues = break_down_by_queue(scenario, outcome, period);
  summary.models = break_down_by_model(scenario, cluster, outcome, period);
  if (is_fill) {
    measure_fill(scenario, outcome, gauge, summary);
    return summary;
  }
  measure_losses(outcome, summary);
  summary.estimates = measure_estimates(scenario, outcome);
  for (const Breakdown& queue : summary.queues) {
    summary.gpu_hours_useful += queue.gpu_hours_useful;
    summary.waits.insert(summary.waits.end(), queue.waits.begin(), queue.waits.end());
  }
  std::ranges::sort(summary.waits);
  return summary;
}

std::vector<TableRow> list_placements(const Scenario& scenario, const Outcome& outcome) {
  std::vector<TableRow> rows = {{"job", "node", "gpus", "start", "end"}};
  for (const Run& run : outcome.runs) {
    std::string gpus = run.gpus.to_string();
    std::ranges::replace(gpus, ',', ';');
    rows.push_back({scenario.jobs[run.job].name,
                    scenario.nodes[static_cast<std::size_t>(run.node)].name, std::move(gpus),
                    format_time_on_trace(run.start), format_time_on_trace(run.end)});
  }
  return rows;
}

}  // namespace weft::sim
