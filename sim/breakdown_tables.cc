#include "sim/breakdown_tables.h"

#include <fmt/core.h>

#include <map>

#include "sim/digest.h"

namespace weft::sim {
namespace {

struct Figure {
  std::string_view heading;
  std::string (*show)(const Breakdown&);
};

// Shows a dash where no job started.
std::string show_wait(const Breakdown& each, Duration wait) {
  return each.waits.empty() ? "-" : format_span(to_seconds(wait));
}

void add_replay_figures(std::vector<Figure>& figures) {
  figures.insert(
      figures.end(),
      {{"Mean wait", [](const auto& each) { return show_wait(each, mean_of(each.waits)); }},
       {"P95 wait",
        [](const auto& each) { return show_wait(each, percentile_of(each.waits, 95)); }},
       {"Pods evicted", [](const auto& each) { return std::to_string(each.evictions); }},
       {"Useful GPU-h", [](const auto& each) { return format_gpu_hours(each.gpu_hours_useful); }},
       {"Lost GPU-h", [](const auto& each) { return format_gpu_hours(each.gpu_hours_lost); }}});
}

std::vector<TableRow> tabulate(std::string_view subject, const std::vector<Figure>& figures,
                               std::span<const Summary> cases,
                               std::vector<Breakdown> Summary::* breakdowns) {
  // A queue or a model may exist in only one of the cases.
  std::map<std::string_view, std::vector<const Breakdown*>> by_name;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    for (const Breakdown& each : cases[i].*breakdowns) {
      by_name.try_emplace(each.name, cases.size()).first->second[i] = &each;
    }
  }
  std::vector<TableRow> rows = {{std::string(subject)}};
  for (const Figure& figure : figures) rows.front().emplace_back(figure.heading);
  for (const auto& [name, in_cases] : by_name) {
    TableRow& row = rows.emplace_back(TableRow{std::string(name)});
    for (const Figure& figure : figures) {
      const auto show = [&](const Breakdown* each) {
        return each == nullptr ? "-" : figure.show(*each);
      };
      const std::string before = show(in_cases.front());
      const std::string after = show(in_cases.back());
      row.push_back(before == after ? before : before + " -> " + after);
    }
  }
  return rows;
}

}  // namespace

std::vector<TableRow> tabulate_queues(Mode mode, std::span<const Summary> cases) {
  std::vector<Figure> figures = {
      {"Jobs", [](const auto& each) { return std::to_string(each.jobs); }},
      {"Placed", [](const auto& each) { return std::to_string(each.jobs - each.unplaced); }}};
  if (mode == Mode::replay) {
    add_replay_figures(figures);
  } else {
    figures.push_back({"GPUs allocated", [](const auto& each) {
                         return fmt::format("{:.1f}", each.gpus_allocated);
                       }});
  }
  return tabulate("Queue", figures, cases, &Summary::queues);
}

std::vector<TableRow> tabulate_models(Mode mode, std::span<const Summary> cases) {
  std::vector<Figure> figures = {
      {"GPUs", [](const auto& each) { return std::to_string(each.gpus); }},
      {"Allocated",
       [](const auto& each) { return fmt::format("{:.1f}%", each.allocation_percent()); }},
      {"Jobs", [](const auto& each) { return std::to_string(each.jobs); }}};
  if (mode == Mode::replay) add_replay_figures(figures);
  return tabulate("GPU model", figures, cases, &Summary::models);
}

}  // namespace weft::sim
