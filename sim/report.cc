#include "sim/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/breakdown_tables.h"
#include "sim/charts.h"
#include "sim/digest.h"

namespace weft::sim {
namespace {

constexpr std::size_t kMostJobsListed = 50;

// Each policy also has its own dash pattern, for readers who cannot tell the colours apart.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --rule: #dde1e6; --paper: #fff }
.weft, .after { --hue: #0969da }
.before { --hue: var(--faint); --dash: 4 3 }
.best-fit { --hue: #d1600a; --dash: 7 3 }
.spread { --hue: #1a8a5c; --dash: 2 3 }
.fcfs { --hue: #a347ba; --dash: 9 3 2 3 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --faint: #9ba6b2; --rule: #30363d; --paper: #0f1318 }
  .weft, .after { --hue: #58a6ff } .best-fit { --hue: #f5a04c } .spread { --hue: #4cc38a } .fcfs { --hue: #d599f0 }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 860px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.4em; margin-bottom: 0 } h2 { font-size: 1.15em; margin: 1.8em 0 0 } h3 { font-size: 1em }
p { color: var(--faint); margin: .3em 0 .8em }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3em .6em; border-bottom: 1px solid var(--rule); text-align: left }
:is(.figures, .parts) :is(th, td) + * { text-align: right; white-space: nowrap }
.parts { font-size: 13px } .parts :is(th, td) { white-space: nowrap; padding: .3em .4em }
.figures td:nth-child(2) { font-weight: 600 }
.wide svg { display: block; width: 100%; min-width: 600px }
text { fill: var(--faint); font-size: 13px }
.grid { stroke: var(--rule) }
polyline { fill: none; stroke: var(--hue); stroke-width: 1.5; stroke-dasharray: var(--dash, none); stroke-linejoin: round }
polyline.weft, polyline.after { stroke-width: 2.2 }
rect, circle { fill: var(--hue) }
.legend span { margin-right: 1.4em; white-space: nowrap }
</style>
)";

// Wraps wide content, so that a narrow screen scrolls the content rather than the whole page.
std::string wide(const std::string& html) { return "<div class=\"wide\">" + html + "</div>\n"; }

std::string section(std::string_view title, std::string_view explanation) {
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n", title, explanation);
}

std::string draw_table(const std::vector<TableRow>& rows, std::string_view style) {
  std::string html = fmt::format("<table class=\"{}\">\n", style);
  for (const TableRow& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escape_html(cell));
    }
    html += "</tr>\n";
  }
  return wide(html + "</table>");
}

// The x axis covers all the points. So does the y axis, unless `y.to` is set.
std::string draw_lines(const std::vector<Series>& series, Axis x, Axis y) {
  std::string legend = "<p class=\"legend\">";
  double highest = 0;
  for (const Series& each : series) {
    legend += fmt::format(
        R"(<span><svg width="30" height="10"><polyline class="{0}" points="0,5 30,5"/></svg> {0}</span> )",
        each.style);
    for (const Point& point : each.points) {
      x.to = std::max(x.to, point.x);
      highest = std::max(highest, point.y);
    }
  }
  if (y.to == 0) y.to = highest;
  return legend + "</p>\n" + wide(plot_lines(series, x, y));
}

// Returns the largest unit that fits into `time` at least three times, and its length in seconds.
std::pair<std::string, double> choose_unit(Duration time) {
  if (time >= 72h) return {"days", 86400};
  if (time >= 3h) return {"hours", 3600};
  return time >= 3min ? std::pair("minutes", 60.0) : std::pair("seconds", 1.0);
}

std::string draw_packing(std::span<const Summary> summaries) {
  std::vector<Series> allocated;
  std::vector<Series> missed;
  for (const Summary& summary : summaries) {
    allocated.push_back({summary.label(), summary.allocation_curve});
    for (Point& point : missed.emplace_back(allocated.back()).points) {
      point.y = std::max(std::min(point.x, 100.0) - point.y, 0.0);
    }
  }
  const Axis asked{"GPUs requested so far, % of the cluster"};
  return section("Allocation", "Allocated GPUs as the jobs arrive. Higher is better.") +
         draw_lines(allocated, asked, {"GPUs allocated, %", 0, 100}) +
         section("Idle GPUs", "GPUs that stay idle despite unmet requests. Lower is better.") +
         draw_lines(missed, asked, {"GPUs idle despite requests, %"});
}

std::string draw_use(const Scenario& scenario, std::span<const Summary> summaries) {
  const auto [unit, seconds] =
      choose_unit(std::ranges::max_element(summaries, {}, &Summary::span)->span);
  const auto oldest = std::ranges::min_element(scenario.jobs, {}, &Job::submitted);
  std::vector<Series> series;
  for (const Summary& summary : summaries) {
    series.push_back({summary.label(), summary.allocation_curve});
    for (Point& point : series.back().points) {
      point.x = (point.x - to_seconds(oldest->submitted)) / seconds;
    }
  }
  return section("Allocation", "Allocated GPUs, averaged over short intervals.") +
         draw_lines(series, {unit + " since the first job arrived"}, {"GPUs allocated, %", 0, 100});
}

std::string draw_waits(std::span<const Summary> summaries) {
  Duration longest{};
  for (const Summary& summary : summaries) longest = std::max(longest, summary.wait_at(100));
  if (longest == 0s) return section("Waits", "No job that started had to wait.");
  const auto [unit, seconds] = choose_unit(longest);
  std::vector<Series> series;
  for (const Summary& summary : summaries) {
    std::vector<Point>& points = series.emplace_back(Series{summary.label()}).points;
    const std::vector<Duration>& waits = summary.waits;
    const auto percent_from = [&](auto wait) {
      return 100 * static_cast<double>(waits.end() - wait) / static_cast<double>(waits.size());
    };
    auto wait = std::ranges::upper_bound(waits, Duration());
    if (!waits.empty()) points.push_back({0, percent_from(wait)});
    for (; wait != waits.end(); ++wait) {
      points.push_back({to_seconds(*wait) / seconds, percent_from(wait)});
      points.push_back({to_seconds(*wait) / seconds, percent_from(wait + 1)});
    }
  }
  return section("Waits", "How many jobs waited longer than a given time. Lower is better.") +
         draw_lines(series, {unit + " from submission to first start"}, {"jobs still waiting, %"});
}

std::string draw_locality(std::span<const Summary> summaries) {
  std::vector<std::pair<std::string, std::vector<Bar>>> plots;
  for (const Summary& summary : summaries) {
    for (const Tightness& each : summary.locality) {
      auto plot = std::ranges::find(plots, each.describe(), &decltype(plots)::value_type::first);
      if (plot == plots.end()) plot = plots.insert(plot, {each.describe(), {}});
      plot->second.push_back({summary.label(), summary.label(), each.percent()});
    }
  }
  std::string html = section(
      "Locality", plots.empty() ? "There is nothing to measure: no gang was placed, and no "
                                  "multi-GPU pod ran on a node with a known topology."
                                : "How compactly the work was placed. A gang is in the fewest "
                                  "nodes or domains if it uses no more than it would need in an "
                                  "empty cluster. Higher is better.");
  for (const auto& [title, bars] : plots) {
    html += "<h3>" + escape_html(title) + "</h3>\n" + wide(plot_bars(title, bars));
  }
  return html;
}

std::string list_unplaced(const Summary& summary) {
  if (summary.unplaced.empty()) return "";
  std::vector<TableRow> rows = {{"Job", "Why"}};
  for (const auto& [job, why] : summary.unplaced) {
    if (rows.size() <= kMostJobsListed) rows.push_back({job, why});
  }
  const std::string when =
      summary.case_name.empty() ? "under " + summary.label() : summary.case_name + " the change";
  return section("Jobs not placed",
                 fmt::format("{} of the {} {}.", rows.size() - 1, summary.unplaced.size(), when)) +
         draw_table(rows, "jobs");
}

std::string draw_breakdowns(Mode mode, std::span<const Summary> cases) {
  std::string explanation = fmt::format("Under {}.", name_of(cases.front().policy));
  if (cases.size() > 1) explanation += " A figure that changes is shown as before -&#62; after.";
  if (mode == Mode::replay) explanation += " The GPU-hours of runs that were evicted are lost.";
  return section("By queue", explanation) + draw_table(tabulate_queues(mode, cases), "parts") +
         section("By GPU model", "A job counts under each model that it ran on.") +
         draw_table(tabulate_models(mode, cases), "parts");
}

std::string draw_plots(const Scenario& scenario, std::span<const Summary> summaries) {
  return (scenario.mode == Mode::fill ? draw_packing(summaries)
                                      : draw_use(scenario, summaries) + draw_waits(summaries)) +
         draw_locality(summaries);
}

std::string draw_comparison(const Scenario& scenario, const Comparison& comparison) {
  std::string html = section("Before and after", escape_html(comparison.change));
  for (const std::string& note : comparison.changed.notes) {
    if (std::ranges::count(scenario.notes, note) > 0) continue;
    html += "<p>After the change: " + escape_html(note) + "</p>\n";
  }
  return html + draw_table(compare(scenario, comparison.cases), "parts") +
         draw_breakdowns(scenario.mode, comparison.cases) + draw_plots(scenario, comparison.cases) +
         list_unplaced(comparison.cases.back());
}

}  // namespace

std::string write_report(const Scenario& scenario, std::span<const Summary> summaries,
                         std::string_view title, const std::optional<Comparison>& comparison) {
  std::string html(kHead);
  html +=
      fmt::format("<title>weft simulate: {0}</title>\n<h1>{0}</h1>\n<p>{1}</p>\n",
                  escape_html(title), escape_html(describe_scenario(scenario, summaries.front())));
  for (const std::string& note : scenario.notes) html += "<p>" + escape_html(note) + "</p>\n";
  if (comparison) {
    html += draw_comparison(scenario, *comparison) +
            section("Policies", "The rest of this page compares the policies before the change.");
  }
  html += draw_table(compare(scenario, summaries), "figures");
  if (!comparison) html += draw_breakdowns(scenario.mode, summaries.first(1));
  return html + draw_plots(scenario, summaries) + list_unplaced(summaries.front()) + "</html>\n";
}

}  // namespace weft::sim
