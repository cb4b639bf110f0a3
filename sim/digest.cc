#include "sim/digest.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"

namespace weft::sim {
namespace {

std::int64_t count_pods(const Scenario& scenario) {
  std::int64_t pods = 0;
  for (const Job& job : scenario.jobs) pods += std::ssize(job.members);
  return pods;
}

JsonValue encode_waits(const std::vector<Duration>& waits) {
  return {{"mean", to_seconds(mean_of(waits))},
          {"median", to_seconds(percentile_of(waits, 50))},
          {"p95", to_seconds(percentile_of(waits, 95))},
          {"max", to_seconds(percentile_of(waits, 100))}};
}

// Adds the figures that queues and models both have to `out`.
JsonValue encode_breakdown(Mode mode, const Breakdown& each, JsonValue out) {
  out["gpusAllocated"] = each.gpus_allocated;
  if (mode == Mode::fill) return out;
  out["evictedPods"] = each.evictions;
  out["gpuHoursUseful"] = each.gpu_hours_useful;
  out["gpuHoursLost"] = each.gpu_hours_lost;
  out["waitSeconds"] = encode_waits(each.waits);
  return out;
}

JsonValue encode_figures(const Scenario& scenario, const Summary& summary) {
  JsonValue out = {{"policy", name_of(summary.policy)},
                   {"placed", summary.placed},
                   {"unplaced", summary.unplaced.size()},
                   {"allocationPercent", summary.allocation}};
  if (scenario.mode == Mode::replay) {
    out["evictedPods"] = summary.evictions;
    out["jobsCutOff"] = summary.cut_off;
    out["gpuHoursUseful"] = summary.gpu_hours_useful;
    out["gpuHoursLost"] = summary.gpu_hours_lost;
    out["spanSeconds"] = to_seconds(summary.span);
    out["waitSeconds"] = encode_waits(summary.waits);
  }
  if (summary.estimates.all > 0) {
    out["estimatedWaits"] = {{"withinFactorOfTwo", summary.estimates.close},
                             {"of", summary.estimates.all}};
  }
  out["locality"] = JsonValue::array();
  for (const Tightness& each : summary.locality) {
    out["locality"].push_back({{"level", each.level}, {"tight", each.tight}, {"of", each.all}});
  }
  out["queues"] = JsonValue::array();
  for (const Breakdown& each : summary.queues) {
    out["queues"].push_back(encode_breakdown(scenario.mode, each,
                                             {{"queue", each.name},
                                              {"jobs", each.jobs},
                                              {"placed", each.jobs - each.unplaced},
                                              {"unplaced", each.unplaced}}));
  }
  out["models"] = JsonValue::array();
  for (const Breakdown& each : summary.models) {
    out["models"].push_back(encode_breakdown(scenario.mode, each,
                                             {{"model", each.name},
                                              {"gpus", each.gpus},
                                              {"jobs", each.jobs},
                                              {"allocationPercent", each.allocation_percent()}}));
  }
  return out;
}

JsonValue encode_case(const Scenario& scenario, const Summary& summary) {
  JsonValue out = {{"mode", scenario.mode == Mode::fill ? "fill" : "replay"},
                   {"nodes", scenario.nodes.size()},
                   {"gpus", summary.gpus},
                   {"jobs", scenario.jobs.size()},
                   {"pods", count_pods(scenario)}};
  out.update(encode_figures(scenario, summary));
  out["notes"] = scenario.notes;
  out["unplacedJobs"] = JsonValue::array();
  for (const auto& [job, why] : summary.unplaced) {
    out["unplacedJobs"].push_back({{"job", job}, {"why", why}});
  }
  return out;
}

}  // namespace

std::string describe_scenario(const Scenario& scenario, const Summary& summary) {
  std::vector<std::string> levels;
  levels.reserve(scenario.settings.levels.size());
  for (const Level& level : scenario.settings.levels) levels.push_back(printable(level.name));
  const std::int64_t pods = count_pods(scenario);
  return fmt::format("{} of {}{} on {} with {}{}.", scenario.mode == Mode::fill ? "Fill" : "Replay",
                     count_of(std::ssize(scenario.jobs), "job"),
                     pods == std::ssize(scenario.jobs) ? "" : " (" + count_of(pods, "pod") + ')',
                     count_of(std::ssize(scenario.nodes), "node"), count_of(summary.gpus, "GPU"),
                     levels.empty() ? "" : "; levels: " + join(levels, " > "));
}

std::vector<TableRow> compare(const Scenario& scenario, std::span<const Summary> summaries) {
  std::vector<TableRow> rows;
  for (std::size_t column = 1; column <= summaries.size(); ++column) {
    const Summary& summary = summaries[column - 1];
    const auto add = [&](const std::string& figure, std::string value) {
      auto row = std::ranges::find(rows, figure, [](const TableRow& each) { return each[0]; });
      if (row == rows.end()) row = rows.emplace(row, summaries.size() + 1, "-");
      row->front() = figure;
      (*row)[column] = std::move(value);
    };
    const bool is_fill = scenario.mode == Mode::fill;
    add(summary.case_name.empty() ? "Policy" : "Case", summary.label());
    if (!summary.case_name.empty()) add("GPUs", std::to_string(summary.gpus));
    add("Jobs placed", std::to_string(summary.placed));
    add(is_fill ? "Jobs dropped" : "Jobs never placed", std::to_string(summary.unplaced.size()));
    add(is_fill ? "GPUs allocated" : "GPUs allocated, mean",
        fmt::format("{:.2f}%", summary.allocation));
    if (!is_fill) {
      add("Wait, mean", format_span(to_seconds(summary.mean_wait())));
      add("Wait, median", format_span(to_seconds(summary.wait_at(50))));
      add("Wait, 95th percentile", format_span(to_seconds(summary.wait_at(95))));
      add("Wait, longest", format_span(to_seconds(summary.wait_at(100))));
      add("Pods evicted", std::to_string(summary.evictions));
      add("Jobs evicted and not rerun", std::to_string(summary.cut_off));
      add("GPU-hours of useful work", format_gpu_hours(summary.gpu_hours_useful));
      add("GPU-hours lost to eviction", format_gpu_hours(summary.gpu_hours_lost));
      add("Time simulated", format_span(to_seconds(summary.span)));
    }
    if (const EstimateAccuracy& estimates = summary.estimates; estimates.all > 0) {
      add("Waits estimated within 2x",
          fmt::format("{:.1f}% of {}", estimates.percent(), estimates.all));
    }
    for (const Tightness& each : summary.locality) {
      add(each.describe(), fmt::format("{:.1f}% of {}", each.percent(), each.all));
    }
  }
  return rows;
}

std::string format_span(double seconds) {
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  if (seconds < 1800) return fmt::format("{:.3g} min", seconds / 60);
  if (seconds < 72 * 3600) return fmt::format("{:.2f} h", seconds / 3600);
  return fmt::format("{:.1f} d", seconds / 86400);
}

std::string format_gpu_hours(double hours) {
  return hours > 0 && hours < 0.1 ? fmt::format("{:.4f}", hours) : fmt::format("{:.1f}", hours);
}

std::string encode_summaries(const Scenario& scenario, std::span<const Summary> summaries,
                             const std::optional<Comparison>& comparison) {
  JsonValue out = encode_case(scenario, summaries.front());
  out["comparedWith"] = JsonValue::array();
  for (const Summary& other : summaries.subspan(1)) {
    out["comparedWith"].push_back(encode_figures(scenario, other));
  }
  if (comparison) {
    out["comparison"] = {{"change", comparison->change},
                         {"before", encode_case(scenario, comparison->cases.front())},
                         {"after", encode_case(comparison->changed, comparison->cases.back())}};
  }
  return to_text(out, 2) + '\n';
}

}  // namespace weft::sim
