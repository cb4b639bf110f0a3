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

JsonValue encode_figures(const Scenario& scenario, const Summary& summary) {
  JsonValue out = {{"policy", name_of(summary.policy)},
                   {"placed", summary.placed},
                   {"unplaced", summary.unplaced.size()},
                   {"allocationPercent", summary.allocation}};
  if (scenario.mode == Mode::replay) {
    out["evictedPods"] = summary.evictions;
    out["jobsCutOff"] = summary.cut_off;
    out["gpuHoursLost"] = summary.gpu_hours_lost;
    out["spanSeconds"] = to_seconds(summary.span);
    out["waitSeconds"] = {{"mean", to_seconds(summary.mean_wait())},
                          {"median", to_seconds(summary.wait_at(50))},
                          {"p95", to_seconds(summary.wait_at(95))},
                          {"max", to_seconds(summary.wait_at(100))}};
  }
  out["locality"] = JsonValue::array();
  for (const Tightness& each : summary.locality) {
    out["locality"].push_back({{"level", each.level}, {"tight", each.tight}, {"of", each.all}});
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
    add("Policy", std::string(name_of(summary.policy)));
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
      add("GPU-hours lost to eviction", fmt::format("{:.1f}", summary.gpu_hours_lost));
      add("Time simulated", format_span(to_seconds(summary.span)));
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

std::string encode_summaries(const Scenario& scenario, std::span<const Summary> summaries) {
  const Summary& chosen = summaries.front();
  JsonValue out = {{"mode", scenario.mode == Mode::fill ? "fill" : "replay"},
                   {"nodes", scenario.nodes.size()},
                   {"gpus", chosen.gpus},
                   {"jobs", scenario.jobs.size()},
                   {"pods", count_pods(scenario)}};
  out.update(encode_figures(scenario, chosen));
  out["comparedWith"] = JsonValue::array();
  for (const Summary& other : summaries.subspan(1)) {
    out["comparedWith"].push_back(encode_figures(scenario, other));
  }
  out["notes"] = scenario.notes;
  out["unplacedJobs"] = JsonValue::array();
  for (const auto& [job, why] : chosen.unplaced) {
    out["unplacedJobs"].push_back({{"job", job}, {"why", why}});
  }
  return to_text(out, 2) + '\n';
}

}  // namespace weft::sim
